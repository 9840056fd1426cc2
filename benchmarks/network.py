"""Measure a pretrained network as a descriptor, alone and fused with the built-in ones.

It needs torch and transformers, which the library does not.
"""

import argparse
from functools import cache, partial

import numpy as np
import torch
from accuracy import report
from sklearn.preprocessing import FunctionTransformer
from splits import SUITES
from transformers import AutoModel

import skmultilinear as ml

MEAN, DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[:, :, None, None]
SEEN = {}  # the network is slow, and both recognisers and their trials ask for the same images


@cache
def load(name):
    return AutoModel.from_pretrained(name).eval()


def embed(images, name, side):
    """The network's pooled output, for grey images from 0 to 255."""
    new = {key: image for image in images if (key := image.tobytes()) not in SEEN}
    for start in range(0, len(new), 32):
        keys = list(new)[start : start + 32]
        grey = torch.tensor(np.array([new[key] for key in keys]) / 255).float()[:, None]
        grey = torch.nn.functional.interpolate(grey, (side, side), mode="bicubic")
        with torch.inference_mode():
            output = load(name)((grey - MEAN) / DEVIATION).pooler_output
        SEEN.update(zip(keys, output.flatten(1).numpy(), strict=True))
    return np.array([SEEN[image.tobytes()] for image in images])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of .npz files")
    parser.add_argument("--suite", choices=SUITES, default="far")
    parser.add_argument("--network", default="facebook/dinov2-small")
    parser.add_argument("--side", type=int, default=112, help="of the network's input, in pixels")
    arguments = parser.parse_args()
    load(arguments.network)
    settings = {"name": arguments.network, "side": arguments.side}
    network = FunctionTransformer(embed, kw_args=settings)
    models = {
        "built-in": ml.ImageRecognizer,
        "network": partial(ml.ImageRecognizer, [network]),
        "fused": partial(ml.ImageRecognizer, ["default", network]),
    }
    report(arguments.suite, arguments.folder, models, with_peers=False, n_jobs=1)
