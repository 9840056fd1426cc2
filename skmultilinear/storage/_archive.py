"""The container: a ZIP archive of ``model.json`` and NumPy's ``.npy`` files."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZIP64_LIMIT, ZipFile, is_zipfile

from numpy.lib import format as npy

import skmultilinear
from skmultilinear._backend import MAX_BYTES, MB, Array

FORMAT, VERSION, DOCUMENT = "skmultilinear model", 1, "model.json"
ZIP_START, PICKLE_START = b"PK\x03\x04", b"\x80"
MAX_DOCUMENT_BYTES = 256 * MB  # about ten million labels
MAX_HEADER_BYTES = 2**16  # of an array
MAX_PACKING = 100  # we pack nothing, and no tool packs a model's numbers nearly this tightly


class Refusal(ValueError):
    """Why a file cannot be opened, in words that follow its name."""


def write_archive(file: BinaryIO, contents: dict[str, Any], arrays: Mapping[str, Array]) -> None:
    """Write the header and the contents as one document, and then the arrays by name."""
    header = {"format": FORMAT, "version": VERSION, "written_by": skmultilinear.__version__}
    document = json.dumps(header | contents, allow_nan=False).encode()
    if len(document) > MAX_DOCUMENT_BYTES:
        raise ValueError(
            f"The model's labels and settings take {len(document) // MB:,} MiB, and a model file "
            f"holds {MAX_DOCUMENT_BYTES // MB}. Use fewer or shorter labels."
        )
    with ZipFile(file, "w") as archive:
        with archive.open(DOCUMENT, "w") as member:
            member.write(document)
        for name, array in arrays.items():
            with archive.open(name, "w", force_zip64=array.nbytes > ZIP64_LIMIT // 2) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


class Archive:
    """An open model file, whose sizes and version have been checked."""

    def __init__(self, file: BinaryIO) -> None:
        start, size = file.read(len(ZIP_START)), os.fstat(file.fileno()).st_size
        if not ZIP_START.startswith(start):
            is_pickle = start.startswith(PICKLE_START)
            raise Refusal(
                "is a pickle, which could run code, and not a model file. If you trust it, open "
                "it with the version that wrote it, and keep it with skmultilinear.save."
                if is_pickle
                else "is not a model file, or its start is damaged. Check the path."
            )
        if not is_zipfile(file):
            raise Refusal(
                f"is truncated: it ends after {size:,} bytes. Copy it again, or restore a backup."
            )
        self._zip = ZipFile(file)
        self._check_sizes(size)
        self.document = (
            json.loads(self._zip.read(DOCUMENT)) if DOCUMENT in self._zip.namelist() else {}
        )
        if self.document.get("format") != FORMAT:
            raise Refusal(
                "is another kind of archive and not a model file, or its index is damaged."
            )
        if (version := self.document["version"]) > VERSION:
            raise Refusal(
                f"is newer than this library: skmultilinear {self.document.get('written_by')} "
                f"wrote it in format version {version}, and {skmultilinear.__version__} reads up "
                f"to version {VERSION}. Upgrade skmultilinear."
            )

    def array(self, name: str) -> Array:
        """Read an array, which the archive checks against its checksum."""
        with self._zip.open(name) as member:  # NumPy would allocate whatever the header says
            npy.read_magic(member)
            shape, _, dtype = npy.read_array_header_1_0(member)
            n_bytes = prod(shape) * dtype.itemsize
            held = self._zip.getinfo(name).file_size - member.tell()
        if n_bytes > MAX_BYTES:
            raise _oversized(f"{name} would take {n_bytes:,} bytes", MAX_BYTES)
        if n_bytes != held:
            raise ValueError(f"{name} holds {held:,} bytes, and its header says {n_bytes:,}")
        with self._zip.open(name) as member:
            return npy.read_array(member, allow_pickle=False)

    def _check_sizes(self, size: int) -> None:
        for member in (members := self._zip.infolist()):
            limit = (
                MAX_DOCUMENT_BYTES if member.filename == DOCUMENT else MAX_BYTES + MAX_HEADER_BYTES
            )
            if member.file_size > limit:
                raise _oversized(f"{member.filename} would take {member.file_size:,} bytes", limit)
        if (total := sum(member.file_size for member in members)) > MAX_PACKING * size:
            raise _oversized(f"its {size:,} bytes would unpack to {total:,}", MAX_PACKING * size)


@contextmanager
def opened(path: Path) -> Iterator[Archive]:
    """The archive. Whatever fails in reading it is put down to damage, unless it has a reason."""
    if not path.is_file():
        raise FileNotFoundError(
            f"There is no model file {path}{': that is a folder' * path.is_dir()}."
        )
    with path.open("rb") as file:
        try:
            yield Archive(file)
        except Refusal as error:
            raise ValueError(f"{path} {error}") from None
        except (ImportError, MemoryError, Warning):
            raise
        except Exception as error:
            raise ValueError(
                f"{path} is damaged ({type(error).__name__}: {error}). Copy it again, or restore a "
                "backup."
            ) from error


def _oversized(what: str, limit: int) -> Refusal:
    return Refusal(
        f"is oversized: {what}, and the limit is {limit:,}. No such file is ever saved, so it is "
        "damaged. Restore a backup."
    )
