"""Time NonlinearTensorFaceClassifier.predict beside a direct transcription of the paper."""

import runpy
from pathlib import Path

from common import TRAINED_ANGLES, UNSEEN_ANGLES, paper_faces, report, seconds

from skmultilinear import NonlinearTensorFaceClassifier
from skmultilinear.datasets import make_faces

TianFanGao = runpy.run_path(Path(__file__).parents[1] / "tests" / "oracles.py")["TianFanGao"]
N_TRANSCRIBED = 10


def turning(views):
    return make_faces(74, views=views, illuminations=[0], image_shape=(64, 48), random_state=0)


def time_predict(title, faces, probes, transcribe=True, **params):
    model = NonlinearTensorFaceClassifier(**params).fit(faces.data, faces.target, faces.factors)
    peers = {"the product with the training images": seconds(lambda: probes @ faces.data.T)}
    if transcribe:
        oracle = TianFanGao(faces.data.reshape(74, 19, -1), model)
        taken = seconds(lambda: list(map(oracle.recognise, probes[:N_TRANSCRIBED])), 1)
        peers[f"the transcription, scaled from {N_TRANSCRIBED} probes"] = (
            taken * len(probes) / N_TRANSCRIBED
        )
    report(f"predict, {title}", seconds(lambda: model.predict(probes)), peers)


if __name__ == "__main__":
    faces, probes = turning(range(-90, 91, 10)), turning(range(-85, 90, 10)).data
    time_predict("74 people x 19 views", faces, probes)
    time_predict("the same with solver='linear'", faces, probes, solver="linear")
    time_predict("the same with domain='coefficient'", faces, probes, domain="coefficient")
    faces, probes = paper_faces(TRAINED_ANGLES), paper_faces(UNSEEN_ANGLES).data
    time_predict("75 people x 6 views x 6 lights", faces, probes, transcribe=False)
