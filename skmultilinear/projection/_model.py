"""Recognition by multilinear projection: Algorithm 3.1, then the closest signatures."""

from dataclasses import dataclass
from math import prod
from typing import Any, Self

import numpy as np

from skmultilinear._backend import Array, cast_like, namespace, subtract, to_host
from skmultilinear._labels import allowed_cells
from skmultilinear._linalg import divide, outer_rows, unit
from skmultilinear.decomposition import TuckerModel
from skmultilinear.projection._matching import best_levels, best_signs, scalar_gains
from skmultilinear.projection._projector import Projector, held
from skmultilinear.projection._signatures import SignatureModel, trained_gallery


@dataclass(frozen=True, eq=False)
class ProjectionModel(SignatureModel):
    """Each signature comes with a *direction*: the unit vector to which cosines are taken."""

    projector: Projector
    level_signatures: list[Array]  # of the other factors, on the samples' device
    level_directions: list[Array]

    @classmethod
    def learn(cls, tucker: TuckerModel, projector: Projector, y: Any) -> Self:
        """The signatures are the rows of the mode matrices."""
        targets, *others = (cast_like(U, tucker.span.mean) for U in tucker.mode_matrices)
        gallery = trained_gallery(tucker, y, directions=unit(projector.damp(targets)))
        return cls(tucker.grid, gallery, tucker, projector, others, list(map(unit, others)))

    def like(self, tucker: TuckerModel) -> Self:
        """With a projector of the same settings."""
        old = self.projector
        projector = Projector.of(tucker, old.alpha, old.init, old.max_iter, old.tol)
        return self.learn(tucker, projector, self.gallery.classes)

    def scores(self, X: Array, known: Array | None = None) -> Array:
        """The target's cosines or, at rank 1, the share of the probe that each explains."""
        if self.tucker.ranks[0] > 1:
            return self._similarities(X, known)[0]
        xp, (similarities, gains) = namespace(X), self._similarities_and_gains(X, known)
        best = xp.max(xp.reshape(gains, (*similarities[0].shape, -1)), axis=2)
        return divide(best, self.tucker.span.distances(X)[:, None])

    def estimate(self, X: Array, known: Array | None = None) -> Array:
        """Each factor's closest signature or, at rank 1, the one that leaves least residual."""
        scalar = [mode for mode, rank in enumerate(self.tucker.ranks) if rank == 1]
        if not scalar:
            return best_levels(self._similarities(X, known))
        similarities, gains = self._similarities_and_gains(X, known)
        codes, best = best_levels(similarities), best_levels([gains])[:, 0]
        sizes = [similarities[mode].shape[1] for mode in scalar]
        codes[:, scalar] = np.column_stack(np.unravel_index(best, sizes))
        return codes

    def coefficients(self, X: Array) -> Array:
        """The factors' vectors side by side, of shape (n, sum of the ranks)."""
        return namespace(X).concat(self._vectors(X), axis=1)

    def residual(self, X: Array, shape: tuple[int, ...]) -> Array:
        """The probes less their rank-1 reconstructions, each in this shape."""
        residuals = subtract(X, self.tucker.span.combine(outer_rows(self._vectors(X))))
        return namespace(X).reshape(residuals, (X.shape[0], *shape))

    def joint_signature(self, X: Array, codes: Array) -> Array:
        """One target vector, fitted to all of a person's responses."""
        return self.projector.joint_signature(X, codes, self.level_signatures)

    def newcomer_templates(self, signatures: Array) -> dict[str, Array]:
        """With directions that are shortened, so that they do not win trained people's probes.

        The ridge crowds probes and enrolled signatures into the same few components, so those
        cosines run high by chance. Bring that chance level down to the trained signatures'.
        """
        directions = unit(self.projector.damp(signatures))
        variances = self.tucker.variance_ratios[0]
        if alpha := self.projector.alpha:
            passed = divide(variances, variances + alpha * variances.mean())
            trained = self.gallery.templates["directions"][: self.grid.shape[0], :]
            usual, own = (np.sqrt(to_host(rows) ** 2 @ passed) for rows in (trained, directions))
            directions *= cast_like(np.minimum(divide(usual.mean(), own), 1), directions)[:, None]
        return {"signatures": signatures, "directions": directions}

    def values_per_probe(self, n_features: int) -> int:
        """The responses, and the cosines."""
        shapes = [own.shape for own in (self.signatures, *self.level_signatures)]
        scalar_levels = prod(n_levels for n_levels, rank in shapes if rank == 1)
        return 3 * (self.tucker.span.size + scalar_levels + sum(shape[0] for shape in shapes))

    def _cosines(self, vectors: list[Array]) -> list[Array]:
        """Equations 19 and 20, as (n, n_levels) for each factor. The later vectors are units."""
        units = unit(self.projector.damp(vectors[0])), *vectors[1:]
        directions = self.gallery.templates["directions"], *self.level_directions
        return [r @ c.T for r, c in zip(units, directions, strict=True)]

    def _vectors(self, X: Array) -> list[Array]:
        vectors = self.projector.vectors(X)
        # Enrolment must not change `transform`, so only the trained signatures count here.
        targets, *others = self._cosines(vectors)
        signs = best_signs([targets[:, : self.grid.shape[0]], *others], self.projector.order)
        return [vector * signs[mode, :, None] for mode, vector in enumerate(vectors)]

    def _similarities(
        self, X: Array, known: Array | None, products: Array | None = None
    ) -> list[Array]:
        """The cosines, under the signs that suit the whole gallery: a probe may be a newcomer."""
        projector, responses = self.projector, self.projector.respond(X, products)
        given = [] if known is None else list(enumerate(known.T, start=1))
        for mode, codes in given:
            responses = held(responses, mode, self.level_directions[mode - 1], codes)
        similarities = self._cosines(projector.factorize(responses))
        for mode, codes in given:  # no other level may settle the sign
            own = similarities[mode]
            similarities[mode] = own * cast_like(allowed_cells(codes[:, None], own.shape[1:]), own)
        signs = best_signs(similarities, projector.order)
        return [own * signs[mode, :, None] for mode, own in enumerate(similarities)]

    def _similarities_and_gains(self, X: Array, known: Array | None) -> tuple[list[Array], Array]:
        products, signatures = self.tucker.project(X), [self.signatures, *self.level_signatures]
        similarities = self._similarities(X, known, products)
        gains = scalar_gains(self.projector.solver, products, signatures, similarities)
        if known is None:
            return similarities, gains
        scalar = [mode for mode, rank in enumerate(self.tucker.ranks) if rank == 1]
        codes = np.c_[np.full(len(known), -1), known][:, scalar]
        allowed = allowed_cells(codes, [similarities[mode].shape[1] for mode in scalar])
        return similarities, gains + cast_like(np.where(allowed, 0, -np.inf), gains)
