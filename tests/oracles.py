"""The papers' equations, written out naively."""

from functools import reduce

import numpy as np
from scipy.special import softmax
from tensorly import unfold


def algorithm_3_1(response, sweeps):
    """Steps 3 to 5 of Vasilescu's Algorithm 3.1, for one response tensor."""
    modes = range(response.ndim)
    ys = [np.linalg.norm(unfold(response, m), axis=0) for m in modes]
    r = [unfold(response, m) @ y / (y @ y) for m, y in enumerate(ys)]
    for _ in range(sweeps):
        for m in modes:
            y = reduce(np.kron, r[:m] + r[m + 1 :])
            r[m] = unfold(response, m) @ y / (y @ y)
    return r


class TianFanGao:
    """Sections 2.1 and 2.3 on explicit images, one probe and one person at a time.

    `images` has shape (people, views, pixels). The manifold, as a fine curve, and the settings
    come from a fitted classifier.
    """

    def __init__(self, images, model):
        self.model, self.centers = model, model.manifold_.points_
        self.views = model._model.views
        self.curve = model.manifold_.embed(self.views)
        self.mean = images.mean(axis=(0, 1))
        images = images - self.mean
        self.variance = np.mean(np.sum(images**2, axis=2))
        n, e = self.centers.shape
        top = np.array([self.psi(z) for z in self.centers])
        system = np.block([[top], [top[:, n:].T, np.zeros((e + 1, e + 1))]])
        zeros = np.zeros((e + 1, images.shape[2]))
        self.B = np.array([np.linalg.solve(system, np.vstack([Y, zeros])) for Y in images])
        stacked = unfold(self.B, 0)
        self.p = np.linalg.eigh(stacked @ stacked.T)[1][:, ::-1]
        self.core = np.einsum("kr,kjd->rjd", self.p, self.B)
        self.inverses = [np.linalg.pinv(B.T, rtol=1e-9) for B in self.B]
        self.psis = np.array([self.psi(x) for x in self.curve])

    def psi(self, x):
        squares = np.sum((x - self.centers) ** 2, axis=1)
        return np.r_[np.exp(-squares / (2 * self.model.mapping_.width**2)), 1, x]

    def project(self, x):
        return np.linalg.norm(self.curve - x, axis=1).argmin()

    def recognise(self, y):
        """The posterior over people, the view, and the identity coefficients."""
        y, model, e = y - self.mean, self.model, self.centers.shape[1]
        if model.solver == "linear":
            xs = np.array([(inverse @ y)[-e:] for inverse in self.inverses])
            off = np.array([np.sum((x - self.curve[self.project(x)]) ** 2) for x in xs])
            spread = self.centers.var(axis=0).sum()
            step = self.project(softmax(-off / (2 * model.sigma_**2 * spread)) @ xs)
        else:
            errors = np.array([np.sum((self.psis @ B - y) ** 2, axis=1) for B in self.B])
            step = errors.min(axis=0).argmin()
        for remaining in reversed(range(model.max_iter)):
            basis = self.psis[step] @ self.core
            if model.domain == "image":
                distances = np.sum((y - self.p @ basis) ** 2, axis=1) / self.variance
            else:
                distances = np.sum((np.linalg.lstsq(basis.T, y)[0] - self.p) ** 2, axis=1)
            posterior = softmax(-distances / (2 * model.sigma_**2))
            if not remaining:
                break
            if model.solver == "linear":
                B = np.tensordot(posterior @ self.p, self.core, 1)
                moved = self.project((np.linalg.pinv(B.T, rtol=1e-9) @ y)[-e:])
            else:
                moved = np.argmin(posterior @ errors)
            if moved == step:
                break
            step = moved
        return posterior, self.views[step], np.linalg.lstsq(basis.T, y)[0]
