"""Turning a folder's paths into labels."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from unicodedata import normalize

import pandas as pd
from sklearn.utils import Bunch

from skmultilinear.datasets._images import load_images

SUBFOLDERS = r"(?P<person>[^/]+)/.+\.(?i:avif|bmp|gif|jfif|jp2|jpe?g|p[bgnp]m|png|tiff?|webp)"
INTEGER, DECIMAL = re.compile(r"[+-]?\d+"), re.compile(r"[+-]?(\d+\.?\d*|\.\d+)")


def load_image_folder(
    path: str | os.PathLike[str],
    pattern: str | re.Pattern[str] | None = None,
    *,
    target: str | None = None,
    size: Sequence[int] | None = None,
    gray: bool = True,
    converters: Mapping[str, Callable[[str], Any]] | None = None,
) -> Bunch:
    r"""Read the images below a folder, with labels taken from their paths.

    Parameters
    ----------
    path : str or path
        The folder. Hidden files and folders in it are skipped.
    pattern : str, optional
        A regular expression with one named group for each label. It must match the whole file
        name or, if it contains a slash, the whole path below the folder. The extension may be in
        any case. By default each subfolder is a person.
    target : str, optional
        The group that is y. By default ``person``, or the only group.
    size : (int, int), optional
        The height and the width to resize to. Without it, all images must have one size.
    gray : bool, default=True
        Whether to convert to grey, and not to RGB.
    converters : dict, optional
        A function of the text, by group. Otherwise labels that are all numbers become numbers;
        ``str`` keeps them as text.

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
    regex = _compile(SUBFOLDERS if pattern is None else pattern)
    groups, converters = list(regex.groupindex), converters or {}
    target = target or (groups[0] if len(groups) == 1 else "person")
    for name in (target, *converters):
        if name not in groups:
            raise ValueError(
                f"{name!r} is not a group of the pattern. Choose the target, and any converters, "
                f"from {groups}."
            )

    labels, skipped, names = {}, [], []
    for file in _files(folder, frozenset()):
        relative = PurePosixPath(normalize("NFC", file.relative_to(folder).as_posix()))
        hidden = any(part.startswith((".", "__MACOSX")) for part in relative.parts)
        name = str(relative) if "/" in regex.pattern else relative.name
        if not hidden and (match := _match(regex, name)):
            labels[file] = match.groupdict()
        else:
            skipped.append(file)
            names += [] if hidden else [name]
    if not labels:
        wanted = (
            "is an image in a subfolder" if pattern is None else f"matches {regex.pattern} whole"
        )
        examples = ", ".join(names[:: len(names) // 4 + 1])
        found = f"Names there include: {examples}" if names else "It has no files."
        remedy = " If the labels are in the file names, give a pattern." * (pattern is None)
        raise ValueError(f"No file in {folder} {wanted}.{remedy} {found}")

    table = pd.DataFrame({name: _column(name, labels, converters.get(name)) for name in groups})
    images = load_images(labels, size=size, gray=gray)
    return Bunch(
        images=images,
        data=images.reshape(len(images), -1),
        target=table.pop(target),
        factors=table,
        paths=list(labels),
        skipped=skipped,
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


def _files(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    """Every file below a folder, in order, following links that do not loop."""
    if (real := folder.resolve()) not in ancestors:
        for entry in sorted(folder.iterdir()):
            yield from _files(entry, ancestors | {real}) if entry.is_dir() else [entry]


def _match(regex: re.Pattern[str], name: str) -> re.Match[str] | None:
    stem, extension = os.path.splitext(name)
    spellings = (stem + ending for ending in (extension, extension.lower(), extension.upper()))
    return next(filter(None, map(regex.fullmatch, spellings)), None)


def _column(
    name: str, labels: Mapping[Path, Mapping[str, Any]], convert: Callable[[str], Any] | None
) -> list[Any]:
    texts = {file: groups[name] for file, groups in labels.items()}
    if convert is None:
        for file, text in texts.items():
            if text is None:
                raise ValueError(
                    f"{file} has no {name!r}. Make that group required, or give it a converter "
                    "that turns None into a label."
                )
        kinds: dict[re.Pattern[str], Callable[[str], Any]] = {INTEGER: int, DECIMAL: float}
        fitting = (kind for form, kind in kinds.items() if all(map(form.fullmatch, texts.values())))
        convert = next(fitting, str)
    values = []
    for file, text in texts.items():
        try:
            values.append(convert(text))
        except (ValueError, TypeError, LookupError) as error:
            raise ValueError(f"The converter of {name!r} failed on {file}: {error!r}") from error
    return values
