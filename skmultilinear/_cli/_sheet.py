"""The contact sheet: each probe beside the kept image of its match that is most like it."""

import warnings
from collections.abc import Sequence
from heapq import nsmallest
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skmultilinear._backend import Array
from skmultilinear._cli._opened import Opened
from skmultilinear._cli._text import report, shown
from skmultilinear._core import Record, record_of, separable, shrinking_matrix
from skmultilinear._labels import TARGET
from skmultilinear._linalg import divide

MAX_PAIRS = 120  # more could not be read on one sheet
N_COLUMNS = 6
HEIGHT, MARGIN, CAPTION = 112, 12, 34  # in pixels
MAX_LETTERS = 28
DPI = 100


class Pair(NamedTuple):
    """A probe and its answer. Strangers sort first, and then the least sure."""

    accepted: bool
    sureness: float
    number: int
    image: Array
    target: Any
    caption: str


class Sheet:
    """Keeps the probes that most need a look."""

    def __init__(self) -> None:
        self.pairs, self.n_seen = list[Pair](), 0

    def add(
        self, files: Sequence[Path], images: Sequence[Array], best: pd.DataFrame, measure: str
    ) -> None:
        """Some more probes, and their best candidates."""
        columns = best["accepted"], best[measure], best["target"], best["answer"]
        for file, image, accepted, sureness, target, answer in zip(
            files, images, *columns, strict=True
        ):
            verdict = (
                f"{_short(answer)}  {sureness:.2f}"
                if accepted
                else f"{_short(answer)}; nearest: {_short(target)}"
            )
            caption = f"{_short(Path(*file.parts[-2:]))}\n{verdict}"
            self.pairs.append(Pair(accepted, sureness, self.n_seen, image, target, caption))
            self.n_seen += 1
        self.pairs = nsmallest(MAX_PAIRS, self.pairs)

    def save(self, path: Path, opened: Opened) -> None:
        """Draw the pairs in the order in which they came."""
        from matplotlib.figure import Figure

        pairs = sorted(self.pairs, key=lambda pair: pair.number)
        record = record_of(opened.recognizer)
        height, width = pairs[0].image.shape[:2]
        width = int(np.clip(HEIGHT * width / height, HEIGHT, 2 * HEIGHT))
        step = (2 * (width + MARGIN), HEIGHT + CAPTION + MARGIN)
        n_columns = min(N_COLUMNS, len(pairs))
        size = np.multiply(step, [n_columns, ceil(len(pairs) / n_columns)]) + MARGIN
        figure = Figure(size / DPI, DPI)
        ax = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
        for number, pair in enumerate(pairs):
            left, top = np.multiply(step, divmod(number, n_columns)[::-1]) + MARGIN
            shown_width = min(width, HEIGHT * pair.image.shape[1] / height)
            bottom = top + shown_width * height / pair.image.shape[1]
            for side, image in enumerate([pair.image, *_match(pair, record)]):
                start, image = left + side * (shown_width + 2), image.astype(float)
                extent = start, start + shown_width, bottom, top
                ax.imshow(
                    divide(image - image.min(), float(np.ptp(image))), cmap="gray", extent=extent
                )
            colour = "black" if pair.accepted else "firebrick"
            ax.text(
                left,
                bottom + 4,
                pair.caption,
                va="top",
                size=8,
                color=colour,
                parse_math=False,
                usetex=False,
            )
        ax.set(xlim=(0, size[0]), ylim=(size[1], 0))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            figure.savefig(path)
        if any("Glyph" in str(own.message) for own in caught):
            report(
                "warning",
                f"The font of {path} lacks some letters. Set font.family in matplotlibrc.",
            )
        if self.n_seen > len(pairs):
            report("note", f"{path} shows the {len(pairs)} least sure of {self.n_seen:,} images.")


def check_picture(path: Path, option: str) -> None:
    """Fail before the work is done, and not after."""
    try:
        from matplotlib.backend_bases import FigureCanvasBase
    except ImportError:
        raise ImportError(f"{option} needs matplotlib: install the plot extra.") from None
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"{path} needs the extension of a picture, such as .png, .svg or .pdf.")
    if not path.parent.is_dir():
        raise ValueError(f"The picture cannot be saved, because {path.parent} is not a folder.")


def check_sheet(path: Path) -> None:
    """``--sheet inbox/*.jpg`` must not cost a photograph. Matplotlib signs an earlier sheet."""
    check_picture(path, "--sheet")
    if path.exists() and (data := path.read_bytes()) and b"matplotlib.org" not in data:
        raise ValueError(
            f"{path} is there already, and may be no contact sheet. Give --sheet a new name."
        )


def _match(pair: Pair, record: Record) -> list[Array]:
    """The matched person's thumbnail, if the model keeps any."""
    if "pixels" not in record.parts:
        return []
    person = record.levels[TARGET].tolist().index(pair.target)
    thumbnails = record.part("pixels")[record.batches[0].codes[:, 0] == person]
    if thumbnails.shape[1] not in (1, 3):
        return []
    grey, probe = thumbnails.mean(axis=1), np.atleast_3d(pair.image).mean(axis=2)
    probe = separable(probe, *map(shrinking_matrix, probe.shape, grey.shape[1:]))
    best = np.tensordot(grey, probe - probe.mean()).argmax()
    return [np.moveaxis(thumbnails[best], 0, 2).squeeze()]


def _short(value: Any) -> str:
    text = shown(value)
    return text if len(text) <= MAX_LETTERS else f"\N{HORIZONTAL ELLIPSIS}{text[1 - MAX_LETTERS :]}"
