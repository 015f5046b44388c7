"""Finished work on disk, so that the same command goes on after a kill."""

import hashlib
import inspect
import json
import pickle
import shutil
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..core import errors
from ..families.spaces.requests import imported
from ..families.spaces.space import identity
from ..planning.problem import Problem
from ..record.summary import versions
from ..scoring.own_metric import metric_function
from ..settings.definition import OF_THE_WORK
from .environment import home

FORMAT = 1
_KEPT_SECONDS = 7 * 86_400


@cache
def _own_code() -> bytes:
    return b"".join(path.read_bytes() for path in sorted(Path(errors.__file__).parent.parent.rglob("*.py")))


def _users_code(problem: Problem) -> Iterator[bytes]:
    augment = problem.settings.augment
    function = imported(augment.function) if augment else None
    metric = metric_function(problem.settings.metric) if problem.scorer.is_own else None
    functions = [function, metric, problem.splitter and problem.splitter.splitter]
    own = [request.family for request in problem.requests if request.family.estimator is not None]
    modules = {name for family in own for name in family.requirements()}
    yield identity([*functions, *(family.estimator for family in own)]).encode()
    for name in sorted(modules | {getattr(one, "__module__", "builtins") for one in functions}):
        yield str(getattr(sys.modules.get(name.split(".")[0]), "__version__", "")).encode()
        with suppress(OSError, TypeError, KeyError):  # built in, or typed at a prompt
            yield Path(inspect.getfile(sys.modules[name])).read_bytes()


def work_key(problem: Problem) -> str:
    """Changes with the data, the settings or the code."""
    settings = {name: value for name, value in problem.settings.stored().items() if name not in OF_THE_WORK}
    described = json.dumps([FORMAT, problem.data.fingerprint, settings, versions()]).encode()
    return hashlib.sha256(b"\0".join([described, _own_code(), *_users_code(problem)])).hexdigest()[:24]


class Checkpoint:
    """A folder that one live run holds. Entries are written whole or not at all."""

    def __init__(self, folder: Path) -> None:
        """Raises `Timeout` if another run holds it."""
        self.folder, self._lock = folder, FileLock(folder.with_suffix(".lock"), thread_local=False)
        self._lock.acquire(timeout=0)
        folder.mkdir(exist_ok=True)

    @classmethod
    def open(cls, key: str) -> Checkpoint:
        (root := home() / "checkpoints").mkdir(parents=True, exist_ok=True)
        try:
            return cls(root / key)
        except Timeout:  # the same command is running beside this one
            return cls(root / f"{key}-{uuid.uuid4().hex[:8]}")

    @classmethod
    def abandoned(cls) -> Iterator[Checkpoint]:
        """Each checkpoint that no live run holds. Old ones are cleared afterwards."""
        for folder in [path for path in (home() / "checkpoints").glob("*") if path.is_dir()]:
            with suppress(Timeout, FileNotFoundError):
                is_old = time.time() - folder.stat().st_mtime > _KEPT_SECONDS
                checkpoint = cls(folder)
                try:
                    yield checkpoint
                finally:
                    checkpoint.close(finished=is_old)

    def _path(self, key: str) -> Path:
        return self.folder / hashlib.sha256(f"{FORMAT} {key}".encode()).hexdigest()[:32]

    def get(self, key: str) -> Any:
        try:
            return pickle.loads(self._path(key).read_bytes())
        except FileNotFoundError, EOFError, pickle.UnpicklingError:
            return None  # a power cut can leave a file empty; its work is simply done again

    def __setitem__(self, key: str, value: Any) -> None:
        draft = self.folder / uuid.uuid4().hex
        try:
            draft.write_bytes(pickle.dumps(value, protocol=5))
            draft.replace(self._path(key))
        finally:
            draft.unlink(missing_ok=True)

    def close(self, finished: bool) -> None:
        if finished:
            shutil.rmtree(self.folder, ignore_errors=True)
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()
        self._lock.release()
