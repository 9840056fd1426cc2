"""The same jobs, done with TensorLy, pyttb, scikit-learn and scikit-image."""

import numpy as np
import pyttb
from skimage.feature import hog
from skimage.filters import gaussian
from sklearn.decomposition import PCA, FastICA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import pairwise_distances_argmin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from tensorly import unfold
from tensorly.decomposition import parafac


def flat(images):
    return images.reshape(len(images), -1)


def hosvd(tensor, ranks):
    """The truncated M-mode SVD of a pyttb tensor, with no refinement."""
    matrices = [tensor.nvecs(mode, rank) for mode, rank in enumerate(ranks)]
    return tensor.ttm(matrices, list(range(len(ranks))), transpose=True)


def hosvd_and_ica(tensor, ranks):
    core = hosvd(tensor, ranks).data
    signals = (unfold(core, mode).T for mode, rank in enumerate(ranks) if rank > 1)
    return [FastICA(whiten_solver="eigh", random_state=0).fit(signal) for signal in signals]


def hosvd_and_inverse(tensor, ranks):
    basis = hosvd(tensor, ranks).data.reshape(-1, tensor.shape[-1])
    return np.linalg.inv(basis @ basis.T + np.eye(len(basis)))


def arranged(images, shape):
    """The centred data tensor, which the peers get for free."""
    return pyttb.tensor((images - images.mean(axis=0, dtype=float)).reshape(*shape, -1))


def rank_one(tensors):
    return [parafac(tensor, 1) for tensor in tensors]


def lda(X, describe=flat):
    """PCA and LDA, on up to 1,000 components, as in the accuracy benchmark."""
    n_components = min(1000, len(X) - 1, describe(X[:1]).size)
    return make_pipeline(
        FunctionTransformer(describe),
        PCA(n_components, random_state=0),
        LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.3),
    )


def hogs(images):
    cell = (max(images.shape[1:]) // 8,) * 2
    return np.array([hog(image, pixels_per_cell=cell, cells_per_block=(2, 2)) for image in images])


def local_contrast(images):
    def blur(stack):
        return gaussian(stack, 0.047 * max(images.shape[1:]), channel_axis=0, preserve_range=True)

    detail = images - blur(images)
    strength = np.sqrt(blur(detail**2))
    return detail / (strength + 0.3 * strength.mean(axis=(1, 2), keepdims=True))


class ViewBasedPCA:
    def fit(self, X, views):
        self.pcas = [PCA() for _ in set(views)]
        own = (flat(X[views == view]) for view in set(views))
        self.galleries = [pca.fit_transform(x) for pca, x in zip(self.pcas, own, strict=True)]
        return self

    def predict(self, X):
        codes = [pca.transform(flat(X)) for pca in self.pcas]
        return list(map(pairwise_distances_argmin, codes, self.galleries))
