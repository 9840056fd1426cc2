"""Finding image files: below a folder, or from a column of paths."""

from collections.abc import Iterable, Iterator
from os import PathLike, fsdecode
from os.path import expanduser
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

NO_PICTURES = "BUFR", "GRIB", "HDF5", "MPEG", "WMF"  # Pillow identifies these, but cannot read them
CAMERA_EXTENSIONS = {
    *(".heic", ".heif", ".hif", ".avif", ".jxl", ".jxr", ".dcm", ".exr"),
    *(".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2", ".srw"),
}

Labels = dict[Path, dict[str, Any]]  # the text of each label, by file


def image_extensions() -> set[str]:
    """Those that Pillow reads, with the plugins that are registered now."""
    formats = Image.registered_extensions()
    readable = {*Image.OPEN, "MPO"}.difference(NO_PICTURES)
    return {extension for extension, name in formats.items() if name in readable}


def images_among(files: Iterable[Path]) -> list[Path]:
    """Those that are images by name; and by content, if the extension is none or has other uses."""
    extensions, formats = image_extensions(), Image.registered_extensions()
    certain = {own for own in extensions if Image.MIME.get(formats[own], "").startswith("image/")}
    return [
        file
        for file in files
        if (extension := file.suffix.lower()) in certain
        or ((not extension or extension in extensions) and has_image_content(file))
    ]


def is_unreadable_photograph(file: Path) -> bool:
    """Whether the name is that of a photograph in a format which no plugin reads."""
    extension = file.suffix.lower()
    return extension in CAMERA_EXTENSIONS and extension not in image_extensions()


def has_image_content(file: Path) -> bool:
    """Whether Pillow knows the file for an image, whatever its name."""
    try:
        with Image.open(file) as image:
            return image.format not in NO_PICTURES
    except (OSError, ValueError):
        return False


def files_below(folder: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every file below a folder, in order, following links that do not loop."""
    if (real := folder.resolve()) not in ancestors:
        for entry in sorted(folder.iterdir()):
            yield from files_below(entry, ancestors | {real}) if entry.is_dir() else [entry]


def is_hidden(file: Path, folder: Path) -> bool:
    """Whether the file, or a folder on the way to it, is hidden."""
    return any(part.startswith((".", "__MACOSX")) for part in file.relative_to(folder).parts)


def find_files(paths: Any, root: str | PathLike[str] | None) -> list[Path]:
    """The files that the arguments of ``load_images`` stand for. All of them exist."""
    base = Path(root or "").expanduser()
    if isinstance(paths, str | PathLike):
        path = base / expanduser(paths)
        if path.is_dir():
            return images_below(path)
        paths = [paths]
    if hasattr(paths, "columns") or not isinstance(paths, Iterable):
        raise ValueError("paths must be a folder, or a list or one column of files.")
    entries = paths.to_pylist() if hasattr(paths, "to_pylist") else list(paths)
    if not entries:
        raise ValueError("paths must hold at least one path.")

    def located(positions: list[int]) -> str:
        label = f" (index {paths.index[positions[0]]})" if isinstance(paths, pd.Series) else ""
        return f"{len(positions)} of {len(entries)}, the first at position {positions[0]}{label}"

    if blank := [i for i, own in enumerate(entries) if not _is_path(own)]:
        raise ValueError(
            f"Paths are missing: {located(blank)}, which is {entries[blank[0]]!r}. Drop those rows."
        )
    files = [base / expanduser(fsdecode(entry)) for entry in entries]
    if absent := [i for i, file in enumerate(files) if not file.exists() or file.is_dir()]:
        raise FileNotFoundError(
            f"Files are not there: {located(absent)}, which is {files[absent[0]]}. Relative paths "
            f"start from {base.absolute()}; give root= to start from another folder."
        )
    return files


def _is_path(entry: object) -> bool:
    return isinstance(entry, PathLike) or (isinstance(entry, str | bytes) and bool(entry.strip()))


def images_below(folder: Path) -> list[Path]:
    """Those that are not hidden, sorted by path."""
    visible = [file for file in files_below(folder) if not is_hidden(file, folder)]
    images = images_among(visible)
    stems = {file.with_suffix("") for file in images}
    # An unreadable photograph stays in, so that reading it reports it, unless a copy is readable.
    lost = (f for f in visible if is_unreadable_photograph(f) and f.with_suffix("") not in stems)
    files = sorted([*images, *lost])
    if not files:
        raise ValueError(f"{folder} holds no images. Give a folder that does, or a list of files.")
    return files
