"""Turning a folder's paths into labels."""

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd
from sklearn.utils import Bunch

from skmultilinear._backend import warn
from skmultilinear.datasets._decode import unreadable
from skmultilinear.datasets._files import (
    Labels,
    files_below,
    has_image_content,
    images_among,
    is_hidden,
    is_unreadable_photograph,
)
from skmultilinear.datasets._images import load_images
from skmultilinear.datasets._table import read_table

SUBFOLDERS = r"(?P<person>[^/]+)/.+"
SURROGATE = re.compile(r"[\ud800-\udfff]")  # stands for a byte of a name that was no text
# With more digits than these, int64 and float64 would lose some.
INTEGER = re.compile(r"[+-]?0*[0-9]{1,18}")
DECIMAL = re.compile(r"[+-]?(?=.{1,16}$)([0-9]+\.?[0-9]*|\.[0-9]+)")


def load_image_folder(
    path: str | os.PathLike[str],
    pattern: str | re.Pattern[str] | None = None,
    *,
    labels: str | os.PathLike[str] | None = None,
    encoding: str = "utf-8",
    target: str | None = None,
    size: Sequence[int] | str | None = None,
    gray: bool = True,
    converters: Mapping[str, Callable[[str], Any]] | None = None,
) -> Bunch:
    r"""Read the images below a folder, with labels taken from their paths or from a table.

    Parameters
    ----------
    path : str or path
        The folder. Hidden files and folders in it are skipped.
    pattern : str, optional
        A regular expression with one named group for each label. It must match the whole file
        name or, if it contains a slash, the whole path below the folder. The extension may be in
        any case. By default each subfolder is a person.
    labels : str or path, optional
        In place of a pattern: a CSV table with a column of files, and one for each label.
    encoding : str, default="utf-8"
        That of the table, unless it has a byte-order mark.
    target : str, optional
        The group or column that is y. By default ``person``, or the only one.
    size : (int, int) or "auto", optional
        The height and the width to resize to, as in :func:`load_images`.
    gray : bool, default=True
        Whether to convert to grey, and not to RGB.
    converters : dict, optional
        A function of the text, by group or column; ``"*"`` stands for all that are not named.
        Otherwise labels that are all numbers become numbers, unless that would merge two of the
        target's names or lose digits. ``str`` keeps them text.

    Returns
    -------
    Bunch
        ``images``, as :func:`load_images` gives them; ``data``, the same flattened; ``target``,
        a Series; ``factors``, a DataFrame of the other groups; ``paths``, the files read; and
        ``skipped``, the other files.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for name in ["cup_+015.png", "cup_-90.PNG"]:
    ...         Image.new("L", (8, 8)).save(f"{folder}/{name}")
    ...     data = load_image_folder(folder, r"(?P<item>\w+)_(?P<view>.+)\.png", target="item")
    >>> data.factors["view"].tolist()
    [15, -90]
    """
    folder = Path(path).expanduser()
    if not folder.is_dir():
        raise FileNotFoundError(f"{folder} is not a folder.")
    files, converters = list(files_below(folder)), dict(converters or {})
    visible = [file for file in files if not is_hidden(file, folder)]
    if labels is None:
        texts, target = _from_paths(visible, folder, pattern, target)
    elif pattern is None:
        texts, target = read_table(Path(labels).expanduser(), folder, visible, target, encoding)
    else:
        raise ValueError("The labels come from a pattern or from a table. Give only one of them.")

    groups = list(next(iter(texts.values())))
    for name in converters.keys() - {"*"}:
        _check_group(name, groups)
    if "*" in converters:
        converters = dict.fromkeys(groups, converters["*"]) | converters
    if target not in converters and not _are_numbers(texts, target, padded=pattern is not None):
        converters[target] = str
    table = pd.DataFrame(
        {
            name: _column(name, texts, converters.get(name), gaps=labels is not None)
            for name in groups
        }
    )
    images = load_images(texts, size=size, gray=gray)
    return Bunch(
        images=images,
        data=images.reshape(len(images), -1),
        target=table.pop(target),
        factors=table,
        paths=list(texts),
        skipped=[file for file in files if file not in texts],
    )


def _from_paths(
    files: list[Path], folder: Path, pattern: str | re.Pattern[str] | None, target: str | None
) -> tuple[Labels, str]:
    """The labels of the files that match, and the name of the target's group."""
    regex = _compile(SUBFOLDERS if pattern is None else pattern)
    groups = list(regex.groupindex)
    _check_group(target := target or (groups[0] if len(groups) == 1 else "person"), groups)
    names = {
        file: normalize(
            "NFC", file.relative_to(folder).as_posix() if "/" in regex.pattern else file.name
        )
        for file in files
    }
    labels = {file: match.groupdict() for file in names if (match := _match(regex, names[file]))}
    if pattern is None:
        labels = _images_only(labels, folder)
    _report_unreadable(names, labels, regex, target)
    if not labels:
        wanted = (
            "is an image in a subfolder" if pattern is None else f"matches {regex.pattern} whole"
        )
        examples = ", ".join(list(names.values())[:: len(names) // 4 + 1])
        found = f"Names there include: {examples}" if names else "It has no files."
        remedy = " If the labels are in the file names, give a pattern." * (pattern is None)
        raise ValueError(f"No file in {folder} {wanted}.{remedy} {found}")
    return labels, target


def _check_group(name: str, groups: list[str]) -> None:
    if name not in groups:
        raise ValueError(
            f"{name!r} is not a group of the pattern, or a column of the table. Choose the target, "
            f"and any converters, from {groups}."
        )


def _compile(pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    try:
        regex = re.compile(normalize("NFC", pattern) if isinstance(pattern, str) else pattern)
    except re.error as error:
        raise ValueError(f"The pattern is not a valid regular expression: {error}.") from None
    if not regex.groupindex:
        raise ValueError(
            r"The pattern needs a named group for each label, such as (?P<person>\w+)."
        )
    return regex


def _match(regex: re.Pattern[str], name: str) -> re.Match[str] | None:
    stem, extension = os.path.splitext(name)
    spellings = (stem + ending for ending in (extension, extension.lower(), extension.upper()))
    return next(filter(None, map(regex.fullmatch, spellings)), None)


def _images_only(labels: Labels, folder: Path) -> Labels:
    """The files that are images. For a person who seems to have none, all are opened to see."""
    images = set(images_among(labels))
    people = {labels[file]["person"] for file in images}
    others = [file for file in labels if labels[file]["person"] not in people]
    images.update(f for f in others if not is_unreadable_photograph(f) and has_image_content(f))
    people = {labels[f]["person"] for f in labels if f in images or is_unreadable_photograph(f)}
    if images and (empty := sorted({labels[file]["person"] for file in others} - people)):
        message = f"These subfolders of {folder} hold no images, and were left out: {empty}."
        warn(message)
    return {file: groups for file, groups in labels.items() if file in images}


def _report_unreadable(
    names: Mapping[Path, str], labels: Labels, regex: re.Pattern[str], target: str
) -> None:
    """Speak of the photographs that would have matched in a readable format, and have no copy."""
    stems, people = {f.with_suffix("") for f in labels}, {own[target] for own in labels.values()}
    extensions, lost = {".jpg", *(file.suffix for file in labels)}, []
    for file, name in names.items():
        if is_unreadable_photograph(file) and file.with_suffix("") not in stems:
            renamed = (name.removesuffix(file.suffix) + extension for extension in extensions)
            if found := next(filter(None, map(regex.fullmatch, renamed)), None):
                if found[target] not in people:
                    raise unreadable(file)
                lost.append(file)
    if lost:
        warn(f"{len(lost)} left out: {unreadable(lost[0])}")


def _number_type(texts: Collection[str]) -> Callable[[str], Any]:
    kinds: dict[re.Pattern[str], Callable[[str], Any]] = {INTEGER: int, DECIMAL: float}
    return next((kind for form, kind in kinds.items() if all(map(form.fullmatch, texts))), str)


def _are_numbers(labels: Labels, target: str, *, padded: bool) -> bool:
    """Whether numbers would give the names back; if `padded`, up to their sign and first zeros."""
    names = set(_texts(target, labels).values())
    kind = _number_type(names)
    numbers = {name: str(kind(name)) for name in names}
    if padded:
        numbers = {name.lstrip("+-0"): own.lstrip("-0") for name, own in numbers.items()}
    return len(set(map(kind, names))) == len(names) and list(numbers) == list(numbers.values())


def _texts(name: str, labels: Labels) -> dict[Path, str]:
    for file, groups in labels.items():
        if groups[name] is None:
            raise ValueError(
                f"{file} has no {name!r}. Make that group required, or give it a converter that "
                "turns None into a label."
            )
    return {file: groups[name] for file, groups in labels.items()}


def _column(
    name: str, labels: Labels, convert: Callable[[str], Any] | None, *, gaps: bool
) -> list[Any]:
    """With `gaps`, a label may be missing, and then stays None."""
    given = {file: own for file, own in labels.items() if not gaps or own[name] is not None}
    convert = convert or _number_type(_texts(name, given).values())
    values = []
    for file, groups in labels.items():
        if file in given and SURROGATE.search(groups[name] or ""):
            raise ValueError(
                f"The {name} in {str(file)!a} is in another encoding than this system's names. "
                "Rename it."
            )
        try:
            values.append(convert(groups[name]) if file in given else None)
        except (ValueError, TypeError, LookupError) as error:
            raise ValueError(f"The converter of {name!r} failed on {file}: {error!r}") from error
    return values
