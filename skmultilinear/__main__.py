"""``python -m skmultilinear``."""

from skmultilinear._command import main

if __name__ == "__main__":
    main()
