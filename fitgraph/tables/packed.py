"""Opens a file that may be compressed, and refuses one that would unpack to too much."""

import bz2
import gzip
import lzma
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

from ..core import limits
from ..core.errors import InputError

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zst": zstd.open}
_KEPT_BYTES = 2**28  # anything longer is measured before it is held in memory
_PIECE_BYTES = 2**22


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[Any, str]]:
    """The open file, and the suffix of what is inside."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
            if len(names := [name for name in names if "readme" not in name.lower()] or names) != 1:
                raise ValueError(f"it holds {len(names)} files; unpack the one to use")
            _refuse_unpacking(path, archive.getinfo(names[0]).file_size)
            with archive.open(names[0]) as member:
                yield member, Path(names[0]).suffix.lower()
    elif suffix in _OPENERS:
        with _OPENERS[suffix](path, "rb") as file:
            yield _measured(file, path), Path(path.stem).suffix.lower()
    else:
        with path.open("rb") as file:
            yield file, suffix


def check_workbook(file: Any, path: Path) -> None:
    """Most workbooks are zip archives."""
    if is_zipfile(file):
        _refuse_unpacking(path, sum(member.file_size for member in ZipFile(file).infolist()))
    file.seek(0)


def _measured(file: Any, path: Path) -> Any:
    start = file.read(_KEPT_BYTES)
    if (size := len(start)) < _KEPT_BYTES:
        return BytesIO(start)
    del start
    while piece := file.read(_PIECE_BYTES):
        _refuse_unpacking(path, size := size + len(piece))
    file.seek(0)
    return file


def _refuse_unpacking(path: Path, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise InputError(f"{path.name} unpacks past the limit of {limits.FILE_BYTES // 2**30} GiB; take a sample.")
    if size > max(limits.UNPACKED_BYTES, limits.UNPACKED_TIMES * path.stat().st_size):
        raise InputError(
            f"{path.name} unpacks past the limit of {limits.UNPACKED_TIMES} times its size; "
            "if it really is a table, unpack it first."
        )
