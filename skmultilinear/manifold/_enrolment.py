"""Adding people to the generative model, so that they can be matched and turned to any view."""

from collections.abc import Sequence

import numpy as np

from skmultilinear._backend import Array, check_size
from skmultilinear._core import Samples
from skmultilinear._linalg import mode_product, outer_rows, ridge_inverse
from skmultilinear._tensor import Donors
from skmultilinear.manifold._cells import split_conditions
from skmultilinear.manifold._inference import STEPS_BETWEEN_VIEWS, Inference


def core_tensor(trained: Inference) -> Array:
    """The images of each identity component, of shape (rank, views, terms, features)."""
    return mode_product(trained.generator.images, trained.signatures.T, 0)


def newcomers(
    people: Sequence[Samples], trained: Inference, terms: Array, sizes: list[int]
) -> dict[str, Array]:
    """Each person's predicted images at the trained views, and their identity coefficients.

    A sample's `conditions` are its step along the curve and then its further factors' codes, of
    which there are `sizes`. Each is -1 where it is unknown.
    """
    generator, core = trained.generator, core_tensor(trained)
    shape = len(people), *generator.images.shape[1:]
    check_size(int(np.prod(shape)), f"The images of {shape[0]:,} people", "Enrol fewer of them.")
    donors = Donors.of(
        trained.signatures, core.reshape(len(core), -1, shape[-1]), generator.span.mean
    )
    further = split_conditions(np.arange(len(terms)), sizes)
    at_views = np.arange(0, len(generator.weights), STEPS_BETWEEN_VIEWS)

    def conditions(steps: Array) -> tuple[Array, Array]:
        """The codes and the weights of each combination of these steps and the further factors."""
        steps, others = steps.repeat(len(terms)), np.tile(np.arange(len(terms)), len(steps))
        return np.c_[steps, further[others]], outer_rows([generator.weights[steps], terms[others]])

    images, to_terms = np.empty(shape, core.dtype), np.linalg.pinv(terms)
    wanted = conditions(at_views)[1]
    for index, (values, known) in enumerate(people):
        codes, weights = conditions(np.union1d(at_views, known[known[:, 0] >= 0, 0]))
        # An unknown view is taken for a trained one, as the blur in between would suit anyone.
        open_choices = np.c_[
            np.isin(codes[:, 0], at_views), np.ones((len(codes), len(sizes)), bool)
        ]
        allowed = np.where(known[:, None] < 0, open_choices, known[:, None] == codes).all(axis=2)
        seen = weights[donors.likeliest(values, weights, allowed)]
        cells = donors.predict(values, seen, wanted) - generator.span.mean
        images[index] = to_terms @ cells.reshape(len(at_views), len(terms), -1)

    flat = core.reshape(len(core), -1)
    signatures = images.reshape(len(images), -1) @ flat.T @ ridge_inverse(flat @ flat.T, 0)
    return {"images": images, "signatures": signatures}
