"""The command that compares the recognisers, one view left out at a time."""

from argparse import Namespace
from typing import Any

import pandas as pd
from sklearn.decomposition import KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

import skmultilinear as ml
from skmultilinear._cli._reading import read_folder
from skmultilinear._cli._sheet import check_picture
from skmultilinear.datasets import make_faces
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


def run_compare(arguments: Namespace) -> None:
    """Print each classifier's accuracy on each left-out level."""
    if arguments.plot:
        check_picture(arguments.plot, "--plot")
    if arguments.folder is not None or arguments.labels is not None:
        data = read_folder(arguments.folder, arguments, size=arguments.size)
    elif arguments.pattern or arguments.target or arguments.size:
        raise ValueError("--pattern, --target and --size describe a folder: give its path first.")
    else:
        data = make_faces(12, illuminations=[-40, 0, 40], random_state=0)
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
