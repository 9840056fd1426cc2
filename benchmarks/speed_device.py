"""Check and time the estimators on a PyTorch device, beside TensorLy on the same device."""

import argparse

import numpy as np
import sklearn
import tensorly
import torch
from common import Scaled, report, seconds
from tensorly.decomposition import parafac, partial_tucker
from workloads import SIZES, Workload

from skmultilinear import MultilinearClassifier, MultilinearPCA, MultilinearProjectionCP

N_SCALED = 200


def run(w, device):
    def finished(function):
        """A call that waits for the device, and has been warmed up."""

        def call():
            function()
            torch.get_device_module(device).synchronize()

        call()
        return call

    host, host_probes = (images.reshape(len(images), -1) for images in (w.images, w.probes))
    X, probes = torch.asarray(host, device=device), torch.asarray(host_probes, device=device)
    ranks, tensor = list(w.ranks.values()), (X - X.mean(0)).reshape(*w.shape, -1)
    pca, cp = MultilinearPCA(w.ranks), MultilinearProjectionCP(w.ranks)

    tucker = finished(lambda: partial_tucker(tensor, ranks, [0, 1, 2]))
    ours = seconds(finished(lambda: pca.fit(X, w.y, w.factors)))
    report("MultilinearPCA.fit", ours, {"TensorLy": seconds(tucker)})

    inverse = torch.linalg.pinv(pca.basis_.reshape(-1, X.shape[1]))
    some = probes[:N_SCALED] - pca.mean_
    each = finished(lambda: [parafac(r.reshape(ranks), 1) for r in some @ inverse])
    for model in (cp, MultilinearClassifier()):
        name, expected = type(model).__name__, model.fit(host, w.y, w.factors).predict(host_probes)
        report(f"{name}.fit", seconds(finished(lambda m=model: m.fit(X, w.y, w.factors))), {})
        peers = {"TensorLy": seconds(Scaled(each, len(probes) / len(some)))} if model is cp else {}
        report(f"{name}.predict", seconds(finished(lambda m=model: m.predict(probes))), peers)
        same = np.mean(model.predict(probes).cpu().numpy() == expected)
        print(f"  the same labels as NumPy: {same:.2%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float32")
    parser.add_argument("--size", choices=SIZES, default="paper")
    arguments = parser.parse_args()
    tensorly.set_backend("pytorch")
    sklearn.set_config(array_api_dispatch=True)
    run(Workload.of(SIZES[arguments.size]).astype(arguments.dtype), arguments.device)
