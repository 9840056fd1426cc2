"""Regenerate Table 1 of Tian, Fan and Gao (2008), on make_faces or on a data file."""

import argparse

from common import read_npz

from skmultilinear import NonlinearTensorFaceClassifier as Model
from skmultilinear import TensorFacesClassifier, ViewBasedPCAClassifier
from skmultilinear.datasets import make_faces
from skmultilinear.manifold import DataManifold
from skmultilinear.model_selection import compare


def methods(solver):
    return {
        "VPCA": ViewBasedPCAClassifier(),
        "TensorFace": TensorFacesClassifier(),
        "CGM/CD": Model(manifold="concept", domain="coefficient", max_iter=1, solver=solver),
        "CGM/ID": Model(manifold="concept", max_iter=1, solver=solver),
        "HGM/CD": Model(domain="coefficient", max_iter=1, solver=solver),
        "HGM/ID": Model(max_iter=1, solver=solver),
        "HGM/Itera.": Model(solver=solver),
        "Isomap/Itera.": Model(manifold=DataManifold(), solver=solver),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="an .npz of images, person and view")
    parser.add_argument("--query", help="the rows to use, such as 'tilt == 0'")
    parser.add_argument("--solver", choices=["search", "linear"], default="search")
    arguments = parser.parse_args()
    if arguments.file:
        X, labels = read_npz(arguments.file)
    else:
        faces = make_faces(74, views=range(-90, 91, 10), illuminations=[0], random_state=0)
        X, labels = faces.images, faces.factors.assign(person=faces.target)
    if arguments.query:
        labels = labels.query(arguments.query)
    table = compare(
        methods(arguments.solver), X[labels.index], labels["person"], labels, inner=True
    )
    averages = {f"Ave.-{len(table)}": table.mean()}
    if len(table) == 17:  # the paper's second average leaves out its views 5, 6, 14 and 15
        averages["Ave.-13"] = table.drop(table.index[[3, 4, 12, 13]]).mean()
    print((100 * table.T.assign(**averages).T).round(1).to_string())


if __name__ == "__main__":
    main()
