"""Runs jobs on a Dask cluster."""

import operator
import pickle
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from ..core.errors import InputError, ServiceError
from .threads import thread_pools
from .workspace import Workspace

_WORKER_SECONDS = 60  # to wait for a first worker, or for a new one once all have died
_ATTEMPTS = 4  # a job that outlives this many workers is probably what kills them


@dataclass(frozen=True)
class _Host:
    """A worker's copy of the data. Jobs reach it as bytes, so the scheduler needs neither fitgraph nor your code."""

    workspace: Workspace

    def __call__(self, job: bytes) -> tuple[Any, Exception | None]:
        try:
            work, args = pickle.loads(job)
        except (ImportError, AttributeError) as error:
            return None, ServiceError(f"A Dask worker lacks code that the run needs ({error}); install it there.")
        thread_pools().limit(limits=1)
        try:
            with np.errstate(all="ignore"):
                return work(self.workspace, *args), None
        except Exception as error:
            return None, error


class Cluster:
    is_warming_up = False

    def __init__(self, workspace: Workspace, client: Any) -> None:
        self._client, self._host, self._lock = client, _Host(workspace), threading.Lock()
        self._copies: dict[str, Any] = {}  # by the worker's address
        self._places: dict[str, int] = {}
        self._running: list[Any] = []  # Dask cancels a job whose future is dropped
        self.workers = self._supply_workers()

    def expect(self, bound_seconds: float) -> None:
        """Its workers are processes already."""

    def _supply_workers(self) -> int:
        """Gives each live worker a copy of its own, and counts their threads.

        One copy sent to all would not do: Dask's memory manager keeps it on just one worker.
        """
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise ServiceError("The Dask cluster has no workers; start one, and run the same command again.") from None
        threads = self._client.nthreads()
        copies = {address: copy for address, copy in self._copies.items() if copy.status == "finished"}
        for address in threads.keys() - copies.keys():
            try:
                copies[address] = self._client.scatter(self._host, workers=[address], hash=False)
            except Exception as error:
                if address in self._client.nthreads():
                    raise ServiceError(
                        f"A Dask worker could not take the table ({error!r}); it needs the same fitgraph, and any "
                        "modules of your own."
                    ) from None
        self._copies = {address: copies[address] for address in sorted(threads) if address in copies}
        return int(sum(threads.values()))

    def _send(self, place: str, job: bytes) -> Any:
        with self._lock:
            while not self._copies or any(copy.status != "finished" for copy in self._copies.values()):
                self._supply_workers()
            number = self._places.setdefault(place, len(self._places))
            address, copy = list(self._copies.items())[number % len(self._copies)]
            future = self._client.submit(
                operator.call, copy, job, workers=[address], allow_other_workers=True, pure=False
            )
            self._running = [*(earlier for earlier in self._running if not earlier.done()), future]
            return future

    def submit[T](self, place: str, work: Callable[..., T], *args: Any) -> Callable[[], T]:
        job = cloudpickle.dumps((work, args))
        sent = [self._send(place, job)]

        def wait() -> T:
            value, error = self._result(sent, place, job)
            if error:
                raise error
            return value  # type: ignore[no-any-return]

        return wait

    def _result(self, sent: list[Any], place: str, job: bytes) -> Any:
        """Sends the job again when its worker dies, as that worker's copy of the data is then lost."""
        while True:
            try:
                return sent[-1].result()
            except KeyboardInterrupt, SystemExit:
                raise
            except BaseException as failure:  # one kind of cancellation is no Exception
                try:
                    if len(sent) == _ATTEMPTS or self._client.status != "running":
                        raise
                    with self._lock:
                        self._supply_workers()
                    sent.append(self._send(place, job))
                except KeyboardInterrupt, SystemExit, ServiceError:
                    raise
                except BaseException:
                    message = f"The Dask cluster failed ({failure!r}); restart it, and run the same command again."
                    raise ServiceError(message) from None


@contextmanager
def open_cluster(workspace: Workspace, address: str) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('dask needs the extra of that name: in the checkout, pip install ".[dask]".') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call,unused-ignore]
    except (OSError, ValueError) as error:
        raise ServiceError(f"No Dask scheduler answers at {address}: {error}.") from None
    with client:
        yield Cluster(workspace, client)
