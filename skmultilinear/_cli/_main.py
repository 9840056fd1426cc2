"""The commands' arguments, and how their mistakes are reported."""

import os
import sys
import warnings
from argparse import ArgumentParser
from collections.abc import Sequence
from difflib import get_close_matches
from io import TextIOWrapper
from pathlib import Path
from typing import Any, NoReturn

import skmultilinear as ml
from skmultilinear._cli._compare import run_compare
from skmultilinear._cli._identify import run_identify
from skmultilinear._cli._keeping import run_enroll, run_fit, run_forget, run_info
from skmultilinear._cli._text import report

COMMANDS = {
    "compare": (
        run_compare,
        "compare the recognisers, leaving out one level of a factor at a time",
    ),
    "fit": (run_fit, "learn people from labelled images, and save the model"),
    "identify": (run_identify, "say who is in each image"),
    "enroll": (run_enroll, "add people, or more images of them, to a model"),
    "forget": (run_forget, "remove people and their images from a model"),
    "info": (run_info, "say what a model holds"),
}
MISTAKE, CLOSED_PIPE, INTERRUPTED = 2, 141, 130  # the exit statuses that shells use


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command. A mistake gets one line."""
    words, parser = list(sys.argv[1:] if argv is None else argv), _parser()
    first = words[0] if words else ""
    if first not in (*COMMANDS, "-h", "--help", "--version"):
        if not os.path.exists(first) and (close := get_close_matches(first, COMMANDS, 1)):
            parser.error(f"{first} is neither a command nor a folder. Did you mean {close[0]}?")
        words.insert(0, "compare")
    arguments = parser.parse_args(words)
    if isinstance(sys.stdout, TextIOWrapper):  # not every terminal can show every name
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: report("warning", message)
        try:
            COMMANDS[arguments.command][0](arguments)
            sys.stdout.flush()
        except BrokenPipeError:  # whoever read the output has had enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(CLOSED_PIPE)
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)
        except (ValueError, OSError, ImportError, MemoryError) as error:
            parser.error(error)


class _Parser(ArgumentParser):
    def error(self, message: object) -> NoReturn:
        report("error", message)
        self.exit(MISTAKE)


def _parser() -> _Parser:
    parser = _Parser(
        prog="skmultilinear",
        description="Recognise people or objects in images. Without a command, it compares.",
        epilog="For a command's options: skmultilinear COMMAND --help",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {ml.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    compare, fit, identify, enroll, forget, info = (
        commands.add_parser(name, help=text, description=f"{text.capitalize()}.")
        for name, (_, text) in COMMANDS.items()
    )
    size: dict[str, Any] = {"nargs": 2, "type": int, "metavar": ("HEIGHT", "WIDTH")}
    for own in identify, enroll, forget, info:
        own.add_argument("model", type=Path, help="a model file")

    compare.add_argument("folder", nargs="?", help="a folder of images (default: rendered faces)")
    _add_labels(compare)
    compare.add_argument("--leave-out", metavar="FACTOR", help="what to leave out (default: view)")
    compare.add_argument("--size", **size, help="resize to")
    compare.add_argument("--plot", type=Path, metavar="FILE", help="also save the table as a plot")

    fit.add_argument("folder", nargs="?", help="a folder of images (default: that of the table)")
    fit.add_argument(
        "-o", "--output", type=Path, required=True, metavar="MODEL", help="the file to write"
    )
    _add_labels(fit)
    fit.add_argument(
        "--size",
        **size,
        help="resize to (default: their usual size, or about 96 x 96 if that is less)",
    )
    fit.add_argument("--color", "--colour", action="store_true", help="keep the colours")
    fit.add_argument(
        "--false-accept-rate",
        type=float,
        metavar="RATE",
        help="answer unknown for strangers, but for this share of them, such as 0.05",
    )
    fit.add_argument(
        "--force", action="store_true", help="replace the file even if that loses images"
    )

    identify.add_argument(
        "paths", nargs="+", metavar="PATH", help="image files, and folders of them"
    )
    identify.add_argument("--csv", action="store_true", help="print CSV in place of a table")
    identify.add_argument(
        "--sheet",
        "--contact-sheet",
        type=Path,
        metavar="FILE",
        help="also save a picture of the probes beside their matches",
    )

    enroll.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="a folder as for fit; with --name, any image files and folders",
    )
    enroll.add_argument("--name", help="the one person whom all the images show")
    _add_labels(enroll)

    forget.add_argument("names", nargs="+", metavar="NAME", help="as info lists them")
    for own in identify, enroll, forget, info:
        own.add_argument(
            "--trust",
            action="append",
            default=[],
            metavar="MODULE.NAME",
            help="a function or class of yours that the model may import",
        )
    return parser


def _add_labels(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("labels", "By default, each subfolder is a person.")
    group.add_argument(
        "--pattern",
        help="a regular expression that matches the whole file name, with a named group for each "
        "label",
    )
    group.add_argument(
        "--labels",
        type=Path,
        metavar="TABLE",
        help="a CSV table with a column of files, and one for each label",
    )
    group.add_argument("--encoding", default="utf-8", help="that of the table (default: utf-8)")
    group.add_argument("--target", help="the group or column to recognise (default: person)")
