"""``python -m skmultilinear``."""

from skmultilinear._cli import main

if __name__ == "__main__":
    main()
