"""Temporary folders. They lie in the private home, where the next command clears what a kill has left."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from .environment import private_home


@contextmanager
def scratch() -> Iterator[Path]:
    (root := private_home() / "scratch").mkdir(exist_ok=True)
    folder = root / uuid.uuid4().hex
    lock = FileLock(folder.with_suffix(".lock"), thread_local=False)
    with FileLock(root.with_suffix(".lock")):  # or a sweep could take a new lock for an abandoned one
        _sweep(root)
        lock.acquire()
    try:
        folder.mkdir()
        yield folder
    finally:
        _remove(lock)


def _sweep(root: Path) -> None:
    for path in {path.with_suffix(".lock") for path in root.iterdir()}:
        with suppress(Timeout):
            (lock := FileLock(path)).acquire(timeout=0)
            _remove(lock)


def _remove(lock: FileLock) -> None:
    path = Path(lock.lock_file)
    shutil.rmtree(path.with_suffix(""), ignore_errors=True)
    lock.release()
    with suppress(OSError):
        path.unlink()
