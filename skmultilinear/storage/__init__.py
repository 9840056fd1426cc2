"""The model file: plain arrays and JSON, which every later version opens."""

from skmultilinear.storage._file import editing, load, read_header, save
from skmultilinear.storage._replacing import locked

__all__ = ["editing", "load", "locked", "read_header", "save"]
