"""The command line."""

from skmultilinear._cli._compare import main
