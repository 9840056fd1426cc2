"""The recogniser that matches samples to each person's slice of the data tensor."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from skmultilinear._backend import Array, block_threads
from skmultilinear._core import (
    Describe,
    EnrollingRecognizer,
    Layout,
    ProbabilityMixin,
    afresh,
    atomic,
    check_image_shape,
    check_samples,
    is_picture,
    known_entries,
    on_snapshot,
)
from skmultilinear._labels import Grid, read_factors
from skmultilinear.recognition._measured import with_measurements
from skmultilinear.recognition._model import FusedModel
from skmultilinear.recognition._priors import read_priors
from skmultilinear.recognition._sources import Extracted, Source
from skmultilinear.recognition._trial import Trial


class MultilinearClassifier(ProbabilityMixin, EnrollingRecognizer):
    """Classify by each target's slice of the data tensor, with its missing cells predicted.

    Every target is completed to the same conditions, so that scores compare however many samples
    each has. Several scorers then match a probe to that slice. ``fit`` weighs them, and calibrates
    the probabilities, on conditions that it holds out: some in between the others, and some beyond.

    Images of at least 8 x 8 pixels are reduced to about 24 x 24, and matched both whole and place
    by place. Other samples, and those whose geometry proves no help, are matched as plain features,
    both as given and rescaled, on 256 principal components if they are over 500.

    Parameters
    ----------
    priors : array-like of shape (n_classes,) or dict, optional
        How likely each class is, in the order of ``classes_`` or by label, up to a factor. By
        default all are equally likely, however many samples they have. A class that is enrolled
        later is as likely as the average one, unless the dict names it.
    image_shape : tuple of int, optional
        (height, width), with channels last or first, if flat samples are images.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted target labels, enrolled ones included.
    factor_names_ : list of str
        ``"target"``, then the other factors.
    levels_ : dict of pandas.Index
        For each factor, the levels that ``fit`` saw.
    strengths_ : DataFrame
        What ``fit`` found, with a row for each ``source`` and ``scorer``: its ``weight`` in the
        sum, as a share, and its ``accuracy`` alone on the held-out samples.

    References
    ----------
    The method is our own; the manual's page on the mathematics gives its equations. It builds on:

    J. B. Tenenbaum and W. T. Freeman (2000). Separating style and content with bilinear models.
    Neural Computation 12(6).

    D. E. Tyler (1987). Statistical analysis for the angular central Gaussian distribution on the
    sphere. Biometrika 74(3).

    Examples
    --------
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(8, random_state=0)
    >>> seen = faces.factors["view"] != 30
    >>> model = MultilinearClassifier()
    >>> _ = model.fit(faces.images[seen], faces.target[seen], factors=faces.factors[seen])
    >>> model.score(faces.images[~seen], faces.target[~seen])
    1.0
    """

    _model: FusedModel
    _describe: Describe  # which `compare` sets, for one fit

    def __init__(
        self,
        *,
        priors: Sequence[float] | Mapping[Any, float] | None = None,
        image_shape: Sequence[int] | None = None,
    ) -> None:
        self.priors = priors
        self.image_shape = image_shape

    def _learn(self, X: Any, y: Any, factors: Any) -> FusedModel:
        X, grid = self._read(X, y, factors, classes=True)
        priors = read_priors(self.priors, grid.levels[0])
        labels = np.asarray(grid.levels[0])[grid.codes[:, 0]]
        layout = check_image_shape(self.image_shape, self.sample_shape_)
        is_image = is_picture(self.sample_shape_, self.image_shape)
        once = self.__dict__.pop("_describe", afresh)
        extracted = self._learn_sources(X, labels, layout if is_image else None, once)
        with block_threads():
            trial = Trial.of(X, labels, grid, *extracted[0])
            selection = trial.select(extracted)
            if is_image and extracted[0][0].scorers != () and trial.favours_features(selection):
                extracted.insert(0, Source.of_features(X))
                trial = Trial.of(X, labels, grid, *extracted[0])
                selection = trial.select(extracted)
            model = FusedModel.learn(extracted, trial, selection, priors, grid, y)
        if all(source.ignores_unit for source in model.sources):
            self._unit = None
        self.strengths_ = selection.report()
        return model

    @atomic
    def adapt(self, X: Any, y: Any = None, factors: Any = None) -> Self:
        """Learn new conditions, such as a subject or a camera, from samples of known classes.

        Each call adds to the earlier ones. Probes of the trained conditions are scored as before.
        Pass the same ``factors`` to ``predict``, or let it tell a probe's condition by its looks.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The samples. They help most if they cover the classes evenly, but need not.
        y : array-like of shape (n_samples,), optional
            Their labels, where known. NaN and None stand for no label, and so does -1 unless it is
            a class.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            Their conditions. The levels may be new, and so may the columns. Without it, the samples
            are of one condition: that of an earlier such call if they look like it, or a new one.

        Returns
        -------
        self : object
            The estimator.

        Examples
        --------
        >>> from skmultilinear.datasets import make_faces
        >>> faces = make_faces(8, random_state=0)
        >>> X, y, factors = faces.images, faces.target, faces.factors
        >>> near, far = factors["view"].abs() <= 15, factors["view"] >= 45
        >>> model = MultilinearClassifier().fit(X[near], y[near], factors=factors[near])
        >>> _ = model.adapt(X[far], factors=factors[far])
        >>> model.score(X[far], y[far], factors=factors[far])
        1.0
        """
        X = check_samples(self, X, "adapt")
        entries = known_entries(self._model.gallery, y, X.shape[0])
        self._model = self._model.adapted(X, entries, read_factors(factors, X.shape[0]))
        return self

    @on_snapshot
    def similarity(self, X: Any, Y: Any) -> Array:
        """Score how likely pairs of samples are to show one person, who need not be known.

        Parameters
        ----------
        X, Y : array-like of shape (n_pairs, ...)
            The two samples of each pair.

        Returns
        -------
        ndarray of shape (n_pairs,)
            From -1 to 1: their cosine, once the variation between conditions is whitened away.
        """
        first, second = check_samples(self, X, "similarity"), check_samples(self, Y, "similarity")
        if first.shape[0] != second.shape[0]:
            raise ValueError(
                f"X and Y must pair up, but hold {first.shape[0]} and {second.shape[0]} samples."
            )
        return self._model.similarity(first, second)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.array_api_support = True
        return tags

    def _arrange(self, grid: Grid, X: Array) -> Grid:
        return with_measurements(grid, X)

    def _learn_sources(
        self, X: Array, y: Array, layout: Layout | None, once: Describe
    ) -> list[Extracted]:
        """Each source, with its features of X. The first tells the conditions."""
        return [Source.of_features(X) if layout is None else Source.of_pixels(X, layout, once)]
