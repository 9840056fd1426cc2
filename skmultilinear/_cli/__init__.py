"""The command line."""

from skmultilinear._cli._main import main
