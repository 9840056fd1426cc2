"""One small model of each kind, which between them use every class that a file can hold.

``python -m tests.storage.zoo FOLDER`` saves them, with their answers. Do that once for each new
format version. The folders of earlier versions never change.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import skmultilinear as ml
from skmultilinear.datasets import make_faces
from skmultilinear.manifold import ConceptManifold
from skmultilinear.preprocessing import GradientHistograms, ImageStandardizer


def samples():
    """Five people, at three views under two lights, as images and as six features."""
    faces = make_faces(
        5, views=[-10, 0, 10], illuminations=[-20, 20], image_shape=(10, 8), random_state=0
    )
    images = np.uint8(255 * faces.images)
    features = np.random.default_rng(0).normal(size=(30, 6)) + np.eye(6)[faces.target] * 4
    return {"images": images, "features": features}, faces.target, faces.factors


def models():
    """Each name, the input that it takes, and the model. Person 3 is enrolled and 4 is unknown."""
    inputs, y, factors = samples()
    names = pd.Categorical([f"Zoë {i}" for i in y])
    for name, kind, labels, model in [
        ("pca", "images", y, ml.MultilinearPCA({"view": 2})),
        ("ica", "images", y, ml.MultilinearICA()),
        ("cp", "images", names, ml.MultilinearProjectionCP({"view": 0.9})),
        ("mpca", "images", y, ml.MultilinearProjectionMPCA()),
        (
            "tensorfaces",
            "images",
            pd.to_datetime(y, unit="D", utc=True),
            ml.TensorFacesClassifier(),
        ),
        ("manifold", "images", y, ml.NonlinearTensorFaceClassifier()),
        ("concept", "images", y, ml.NonlinearTensorFaceClassifier(manifold=ConceptManifold())),
        ("view_pca", "images", y, ml.ViewBasedPCAClassifier()),
        ("view_pca_3", "images", y, ml.ViewBasedPCAClassifier(3)),
        ("images", "images", list(names), ml.ImageRecognizer()),
        ("features", "features", y, ml.MultilinearClassifier(priors=[1, 2, 1])),
        ("guard", "features", y, ml.OpenSetClassifier(false_accept_rate=0.4, n_splits=2)),
        (
            "pipeline",
            "images",
            y,
            make_pipeline(
                ImageStandardizer(),
                GradientHistograms(2, image_shape=(10, 8)),
                ml.TensorFacesClassifier(),
            ),
        ),
    ]:
        X = inputs[kind]
        given = (
            {}
            if name == "pipeline"
            else {"factors": factors[:18] if kind == "images" else factors[:18][["illumination"]]}
        )
        with warnings.catch_warnings(action="ignore"):
            model.fit(X[:18], labels[:18], **given)
            if hasattr(model, "adapt"):
                model.adapt(X[:18] // 2 + 9, factors={"camera": "dim"})
            if hasattr(model, "enroll"):
                model.enroll(X[18:21], labels[18:21])
        yield name, kind, model
    crowd = make_faces(260, views=[0], illuminations=[0], image_shape=(10, 8), random_state=1)
    model = ml.MultilinearClassifier().fit(inputs["images"], y, factors)
    yield "crowd", "images", model.enroll(np.uint8(255 * crowd.images), crowd.target + 5)


def answers(model, X):
    found = {
        method: np.asarray(getattr(model, method)(X), float).round(9).tolist()
        for method in ("transform", "decision_function", "predict_proba", "score_samples")
        if hasattr(model, method)
    }
    if hasattr(model, "predict"):
        found["predict"] = list(map(str, model.predict(X)))
    return found


if __name__ == "__main__":
    folder, inputs = Path(sys.argv[1]), {kind: X[1::4] for kind, X in samples()[0].items()}
    np.savez(folder / "probes.npz", **inputs)
    for name, kind, model in models():
        ml.save(model, folder / f"{name}.skml")
        expected = {"input": kind, "answers": answers(model, inputs[kind])}
        (folder / f"{name}.json").write_text(json.dumps(expected) + "\n")
