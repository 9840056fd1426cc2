"""The command that says who is in each image."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import skmultilinear as ml
from skmultilinear._backend import Array
from skmultilinear._cli._opened import Opened
from skmultilinear._cli._sheet import Sheet, check_sheet
from skmultilinear._cli._text import TablePrinter, print_csv, report
from skmultilinear.datasets import iter_images

BATCH_PIXELS = 2**21  # of the images that are held at once
MAX_BATCH = 256  # images; more are no faster, and answers should come soon
SOME_UNREADABLE = 1  # the exit status


def run_identify(arguments: Namespace) -> None:
    """Print a row for each image as it comes. One that cannot be read does not stop the others."""
    if arguments.sheet:
        check_sheet(arguments.sheet)
    opened = Opened.of(arguments.model, ml.load(arguments.model, trusted=arguments.trust))
    batch_size = int(np.clip(BATCH_PIXELS // np.prod(opened.reading["size"]), 1, MAX_BATCH))
    if arguments.csv and isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    show, sheet, failed = print_csv if arguments.csv else TablePrinter(), Sheet(), list[Path]()
    measure = "probability" if hasattr(opened.recognizer, "predict_proba") else "score"
    rows: list[list[Any]] = [["file", "target", measure, *opened.factors]]

    images = _readable(arguments.paths, opened, failed)
    while batch := list(islice(images, batch_size)):
        files, pictures = zip(*batch, strict=True)
        best, factors = _answers(opened, opened.samples(np.stack(pictures)))
        answers = zip(
            files, best["answer"], best[measure].where(best["accepted"]).round(4), strict=True
        )
        show(rows + [[*answer, *own] for answer, own in zip(answers, factors, strict=True)])
        rows = []
        if arguments.sheet:
            sheet.add(files, pictures, best, measure)
    if arguments.sheet and sheet.n_seen:
        sheet.save(arguments.sheet, opened)
    if failed:
        sys.exit(SOME_UNREADABLE)


def _readable(paths: list[str], opened: Opened, failed: list[Path]) -> Iterator[tuple[Path, Array]]:
    """The images. The others are reported, and added to `failed`."""
    for file, image in iter_images(paths, **opened.reading):
        if isinstance(image, Exception):
            report("error", image)
            failed.append(file)
        else:
            yield file, image


def _answers(opened: Opened, X: Array) -> tuple[pd.DataFrame, list[tuple[Any, ...]]]:
    """Each probe's best candidate, with whether it is accepted and the answer; and its factors."""
    best = ml.predict_candidates(opened.model, X, k=1)
    best["answer"] = best["target"].astype(object)
    if opened.guard is None:
        best["accepted"] = True
    else:
        best["answer"] = best["answer"].where(best["accepted"], opened.guard.unknown_label_)
    if not opened.factors:
        return best, [()] * len(X)
    factors = ml.predict_factors(opened.model, X)[opened.factors].round(4)
    return best, list(factors.itertuples(index=False, name=None))
