"""The command that compares the recognisers, one view left out at a time."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd
from sklearn.decomposition import KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

import skmultilinear as ml
from skmultilinear.datasets import load_image_folder, make_faces
from skmultilinear.model_selection import compare
from skmultilinear.plotting import ViewAccuracyDisplay

N_FOLDS = 5


def contenders(view: str = "view") -> dict[str, Any]:
    """The recognisers at their defaults, then two scikit-learn baselines."""
    return {
        "ImageRecognizer": ml.ImageRecognizer(),
        "Multilinear": ml.MultilinearClassifier(),
        "view manifold": ml.NonlinearTensorFaceClassifier(view=view),
        "CP projection": ml.MultilinearProjectionCP(),
        "TensorFaces": ml.TensorFacesClassifier(),
        "view PCA": ml.ViewBasedPCAClassifier(view=view),
        "PCA + LDA": make_pipeline(
            KernelPCA(1000, eigen_solver="dense"),  # linear PCA that copes with fewer samples
            LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.3),
        ),
        "1-NN": KNeighborsClassifier(1),
    }


def main(argv: Sequence[str] | None = None) -> None:
    """Print each classifier's accuracy on each left-out level; a mistake gets one line."""
    parser = _parser()
    arguments = parser.parse_args(argv)
    if arguments.folder is None and (arguments.pattern or arguments.target or arguments.size):
        parser.error("--pattern, --target and --size describe a folder: give its path first.")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(
            f"warning: {message}", file=sys.stderr
        )
        try:
            _run(arguments)
        except (ValueError, OSError, ImportError) as error:
            parser.error(" ".join(str(error).split()))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="python -m skmultilinear",
        description="Compare the recognisers, leaving out one level of a factor at a time.",
    )
    parser.add_argument("folder", nargs="?", help="a folder of images (default: rendered faces)")
    parser.add_argument(
        "--pattern",
        help="a regular expression with a named group for each label, which matches the whole "
        "file name (default: each subfolder is a person)",
    )
    parser.add_argument("--target", help="the group to recognise (default: person)")
    parser.add_argument(
        "--leave-out", metavar="FACTOR", help="the group to leave out (default: view)"
    )
    parser.add_argument("--size", nargs=2, type=int, metavar=("HEIGHT", "WIDTH"), help="resize to")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="also save the table as a plot")
    return parser


def _run(arguments: argparse.Namespace) -> None:
    if arguments.plot:
        _check_plot(arguments.plot)
    if arguments.folder is None:
        data = make_faces(12, illuminations=[-40, 0, 40], random_state=0)
    else:
        options = {"target": arguments.target, "size": arguments.size}
        data = load_image_folder(arguments.folder, arguments.pattern, **options)
    factors, view = _factors(data, arguments.leave_out)
    skipped = f"; other files skipped: {len(data.skipped)}" if data.get("skipped") else ""
    print(
        f"{len(data.images)} images, {data.target.nunique()} values of {data.target.name}{skipped}."
    )
    print(f"Per cent correct on each {view}, left out in turn:\n", flush=True)
    table = compare(contenders(view), data.images, data.target, factors, view=view, n_jobs=-1)
    shown = 100 * pd.concat([table, table.mean().to_frame("mean").T])
    print(shown.rename_axis(columns=view).to_string(float_format="{:.1f}".format))
    if arguments.plot:
        ViewAccuracyDisplay(table).plot().figure_.savefig(arguments.plot)


def _factors(data: Bunch, leave_out: str | None) -> tuple[pd.DataFrame, str]:
    """The factors, and the one to leave out. With none, each person's images go round folds."""
    factors, y = data.factors, data.target
    if y.nunique() < 2:
        raise ValueError(f"All images have the {y.name} {y[0]}, so there is nobody to tell apart.")
    if factors.empty and leave_out is None:
        factors = (y.groupby(y).cumcount() % N_FOLDS).to_frame("fold")
    view = leave_out or (factors.columns[0] if factors.shape[1] == 1 else "view")
    if view not in factors:
        raise ValueError(f"There is no factor {view!r}. Choose --leave-out from {list(factors)}.")
    if factors[view].nunique() < 3:
        raise ValueError(f"Leaving out {view!r} needs at least 3 levels: more images a {y.name}.")
    return factors, view


def _check_plot(path: Path) -> None:
    """Fail before the work is done, and not after."""
    try:
        from matplotlib.backend_bases import FigureCanvasBase
    except ImportError:
        raise ImportError("--plot needs matplotlib: install the plot extra.") from None
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"{path} needs the extension of a picture, such as .png, .svg or .pdf.")
    if not path.parent.is_dir():
        raise ValueError(f"The plot cannot be saved, because {path.parent} is not a folder.")
