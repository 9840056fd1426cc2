"""The commands that keep a gallery: fit, enroll, forget and info."""

import re
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

import skmultilinear as ml
from skmultilinear._cli._opened import Opened
from skmultilinear._cli._reading import like, read_texts, typed
from skmultilinear._cli._text import TablePrinter, counted, report, shown
from skmultilinear._core import Recognizer, fitted_steps, record_of
from skmultilinear._labels import positions
from skmultilinear.datasets import iter_images
from skmultilinear.storage import editing, locked, read_header


def run_fit(arguments: Namespace) -> None:
    """Learn the people in a folder, and save the model."""
    path, rate = arguments.output, arguments.false_accept_rate
    if rate is not None and not 0 < rate < 1:
        raise ValueError(
            f"--false-accept-rate is a share between 0 and 1, such as 0.05; got {rate:g}."
        )
    if path.is_dir() or not path.expanduser().parent.is_dir():
        raise ValueError(
            f"--output needs a file in a folder that exists, such as lab.skml; got {path}."
        )
    data = read_texts(
        arguments.folder, arguments, size=arguments.size or "auto", gray=not arguments.color
    )
    if rate is not None:
        _refuse_unknown(data.target, "unknown")
    if not arguments.force:
        _check_nothing_is_lost(path, data.target, rate)
    _list_people(data)
    _warn_of_twins(data.target)
    model = (
        ml.ImageRecognizer()
        if rate is None
        else ml.OpenSetClassifier(ml.ImageRecognizer(), false_accept_rate=rate)
    )
    model.fit(
        data.images,
        data.target,
        factors=pd.DataFrame(
            {name: typed(own) for name, own in data.factors.items()}, data.target.index
        ),
    )
    with locked(path):
        if not arguments.force:  # someone may have been enrolled meanwhile
            _check_nothing_is_lost(path, data.target, rate)
        ml.save(model, path)
    _say_saved(path, model)


def run_enroll(arguments: Namespace) -> None:
    """Add people to a model. The images are read before its turn, so that others need not wait."""
    reading = Opened.of(arguments.model, ml.load(arguments.model, trusted=arguments.trust)).reading
    if arguments.name is not None:
        data = _one_person(arguments, reading)
    elif len(arguments.paths) > 1 or any(
        _has_no_labels(Path(own), arguments) for own in arguments.paths
    ):
        raise ValueError(
            "Give one folder with a subfolder for each person, or say with --name whom these "
            "images show."
        )
    else:
        data = read_texts(next(iter(arguments.paths), None), arguments, **reading)
    with editing(arguments.model, trusted=arguments.trust) as model:
        opened = Opened.of(arguments.model, model)
        if opened.reading != reading:
            raise ValueError(
                f"{arguments.model} was fitted again meanwhile. Run the command again."
            )
        if data.target.name in opened.factors:
            raise ValueError(
                f"The labels name no people: {data.target.name} is a factor of the model. Add them "
                "as person."
            )
        if opened.guard is not None:
            _refuse_unknown(data.target, opened.guard.unknown_label_)
        y, known = like(data.target, opened.people, "people"), set(opened.people)
        data.factors = _known_factors(data.factors, opened)
        ml.enroll(model, opened.samples(data.images), y, data.factors)
    _list_people(data, set(data.target[[own in known for own in y]]))
    _warn_of_twins(data.target, known)
    _say_saved(arguments.model, model)


def run_forget(arguments: Namespace) -> None:
    """Remove people from a model: all who are named, or none."""
    names = pd.Series([normalize("NFC", name) for name in arguments.names]).drop_duplicates()
    with editing(arguments.model, trusted=arguments.trust) as model:
        people = Opened.of(arguments.model, model).people
        labels = like(names, people, "people")
        for name in names[positions(people, labels) < 0]:
            close = get_close_matches(name, list(map(str, people)), 1)
            hint = f"Did you mean {close[0]!r}?" if close else "The command info lists who is."
            raise ValueError(f"{name!r} is not in {arguments.model}. {hint}")
        ml.forget(model, labels)
    print(f"Forgot {', '.join(map(shown, names))}.")
    _say_saved(arguments.model, model)


def run_info(arguments: Namespace) -> None:
    """Say what a model holds."""
    header, model = read_header(arguments.model), ml.load(arguments.model, trusted=arguments.trust)
    rows = [
        (
            "file",
            f"{_size(arguments.model)}, format {header['version']}, written by skmultilinear "
            f"{header['written_by']}",
        )
    ]
    if not isinstance(fitted_steps(model)[-1], Recognizer | ml.OpenSetClassifier):
        TablePrinter()(
            [*rows, ("model", " > ".join(type(own).__name__ for own in fitted_steps(model)))]
        )
        return
    opened = Opened.of(arguments.model, model)
    levels, _, batches = record_of(opened.recognizer)
    rows.append(("model", " > ".join(type(step).__name__ for step in opened.steps)))
    if (layout := opened.layout) is not None:
        colour = "grey" if layout.channels == 1 else "colour"
        rows.append(("images", f"{layout.height} high, {layout.width} wide, {colour}"))
    rows += [
        ("factor", f"{name}: {counted(len(own), 'level')}")
        for name, own in list(levels.items())[1:]
    ]
    if adapted := {
        own for batch in batches if batch.conditions is not None for own in batch.conditions
    }:
        rows.append(("adapted", counted(len(adapted), "condition")))
    strangers = "taken for the likeliest person"
    if opened.guard is not None:
        strangers = f"rejected, at a false accept rate of {opened.guard.false_accept_rate:g}"
    TablePrinter()([*rows, ("strangers", strangers), ("people", len(opened.people))])
    print()
    TablePrinter()([("name", "images"), *opened.counts])


def _has_no_labels(path: Path, arguments: Namespace) -> bool:
    if path.is_dir() and not (arguments.pattern or arguments.labels):
        return not any(own.is_dir() for own in path.iterdir())
    return path.is_file()


def _one_person(arguments: Namespace, reading: dict[str, Any]) -> Bunch:
    if arguments.pattern or arguments.labels or not arguments.paths or not arguments.name.strip():
        raise ValueError("--name takes a name, and goes with image files or folders alone.")
    images = []
    for _, image in iter_images(arguments.paths, **reading):
        if isinstance(image, Exception):
            raise image
        images.append(image)
    target = pd.Series([normalize("NFC", arguments.name.strip())] * len(images), name="person")
    return Bunch(images=np.stack(images), target=target, factors=pd.DataFrame(index=target.index))


def _known_factors(factors: pd.DataFrame, opened: Opened) -> pd.DataFrame:
    """Those that the model has, in its types."""
    levels = dict(list(record_of(opened.recognizer).levels.items())[1:])
    spellings = {name.casefold(): name for name in levels if name not in factors}
    factors = factors.rename(columns=lambda name: spellings.pop(name.casefold(), name))
    if unknown := [name for name in factors if name not in levels]:
        report("warning", f"The model's factors are {list(levels)}, so {unknown} were left out.")
    columns = (name for name in factors if name in levels)
    return pd.DataFrame(
        {name: like(factors[name], levels[name], f"levels of {name}") for name in columns},
        factors.index,
    )


def _refuse_unknown(names: pd.Series, answer: object) -> None:
    if answer in set(names):
        raise ValueError(
            f"Someone is named {answer!r}, which is the answer for strangers. Rename them, or "
            "leave those images out."
        )


def _check_nothing_is_lost(path: Path, names: pd.Series, rate: float | None) -> None:
    """A model's file may be all that is left of the images that were enrolled."""
    if not (path := path.expanduser()).exists() or not path.stat().st_size:
        return
    try:
        opened, counts = Opened.of(path, ml.load(path)), Counter(names)
    except ValueError:
        raise ValueError(
            f"{path} is there already, and holds something else. Choose another name, or add "
            "--force."
        ) from None
    if lost := [name for name, count in opened.counts if counts[str(name)] < (count or 1)]:
        raise ValueError(
            f"{path} holds images that the new model lacks, of "
            f"{counted(len(lost), 'person', 'people')} such as {lost[0]!r}. Use enroll to add to "
            "it, or --force to replace it."
        )
    if opened.guard is not None and rate is None:
        raise ValueError(
            f"{path} rejects strangers, and the new model would not. Give --false-accept-rate, or "
            "--force."
        )


def _warn_of_twins(names: Collection[str], known: Collection[Any] = ()) -> None:
    """Names that differ only in case, spacing or punctuation are mostly a slip."""
    spellings = defaultdict(set)
    for name in {*names, *map(str, known)}:
        if letters := re.sub(r"[\W_]", "", normalize("NFKC", name).casefold()):
            spellings[letters].add(name)
    new = set(names) - set(map(str, known))
    for same in (sorted(own) for own in spellings.values() if len(own) > 1 and own & new):
        report(
            "warning", f"{same} are taken for different people. If they are one, use one spelling."
        )


def _list_people(data: Bunch, known: Collection[str] = ()) -> None:
    counts = sorted(Counter(data.target).items())
    factors = f", with {', '.join(map(shown, data.factors))}" if len(data.factors.columns) else ""
    print(
        f"Found {counted(len(counts), 'person', 'people')} in "
        f"{counted(len(data.images), 'image')}{factors}:"
    )
    TablePrinter()(
        [
            ("", name, counted(count, "image"), "already known" * (name in known))
            for name, count in counts
        ]
    )


def _say_saved(path: Path, model: Any) -> None:
    people = counted(len(model.classes_), "person", "people")
    print(f"Saved {shown(path)}: {people}, {_size(path)}.")


def _size(path: Path) -> str:
    return f"{path.expanduser().stat().st_size / 1e6:,.1f} MB"
