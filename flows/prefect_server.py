"""Prefect's API for one command: the user's own where it is configured, else a local one behind a login."""

import os
import secrets
import subprocess
import sys
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from ..core.children import start_script
from ..core.errors import ServiceError
from ..settings.passwords import public_address, scrub
from ..tasks import sqlite_files
from ..tasks.environment import home, private_home
from ..tasks.failures import is_untrusted

UI_PORT = 4200
_SCRIPT = Path(__file__).with_name("server_process.py")
_REMEDY = "it holds only Prefect's history and alerts, so restore it or delete it"
_answering: set[str] = set()  # the API's addresses that need no further check
_until_exit = ExitStack()


def login_file() -> Path:
    return home() / "prefect" / "login"


def is_configured() -> bool:
    from prefect.settings import get_current_settings

    return bool(get_current_settings().api.url)


@contextmanager
def prefect_api(meanwhile: Callable[[], object], with_scheduler: bool = False) -> Iterator[str]:
    """Yields the UI's address, if there is one. `meanwhile` runs while the server starts."""
    private_home()  # before Prefect is imported, which would make it
    from prefect.settings import PREFECT_UI_URL, temporary_settings

    server = _configured_server(meanwhile) if is_configured() else _local_server(meanwhile, with_scheduler)
    with server as settings, temporary_settings(settings):
        yield settings[PREFECT_UI_URL]


@contextmanager
def lasting_prefect_api() -> Iterator[None]:
    """For a flow that is called from Python. A local server then stays for the next call."""
    from prefect.settings import temporary_settings

    with temporary_settings({} if is_configured() else _lasting_server(home())), prefect_api(lambda: None):
        yield


@cache
def _lasting_server(of_home: Path) -> dict[Any, str]:
    return _until_exit.enter_context(_local_server(lambda: None, with_scheduler=False))


@contextmanager
def _configured_server(meanwhile: Callable[[], object]) -> Iterator[dict[Any, str]]:
    from prefect.settings import PREFECT_UI_URL, get_current_settings

    settings = get_current_settings()
    if (url := str(settings.api.url)) not in _answering:
        _check(url)
    meanwhile()
    yield {PREFECT_UI_URL: public_address(settings.ui_url or "")}


def _check(url: str) -> None:
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except Exception as error:  # its own messages quote the URL, with any login
        cause = scrub(str(error.__cause__ or error), url).split("\n")[0][:200]
        problem = f"cannot be used ({cause}); check it, PREFECT_API_URL and your login"
        if is_untrusted(error):
            problem = (
                "has a certificate that is not trusted; set PREFECT_API_SSL_CERT_FILE to the file of its authority"
            )
        raise ServiceError(f"Prefect at {public_address(url)} {problem}.") from None
    _answering.add(url)


@contextmanager
def _local_server(meanwhile: Callable[[], object], with_scheduler: bool) -> Iterator[dict[Any, str]]:
    from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, PREFECT_UI_URL

    (folder := private_home() / "prefect").mkdir(exist_ok=True)
    database = folder / "prefect.db"
    with ExitStack() as running:
        with FileLock(folder / "start.lock") as lock:  # two first starts would race through the migrations
            login = _login()
            if migrated := _prepare(database):
                lock.release()
            address = running.enter_context(_server(folder, login, with_scheduler, migrated))
            meanwhile()
            _wait_for(address, folder)
            if not migrated:
                with sqlite_files.opened(database, _REMEDY) as opened:
                    opened.execute(f"pragma user_version = {_migration_mark()}")
        _answering.add(api := f"{address}/api")
        yield {PREFECT_API_URL: api, PREFECT_API_AUTH_STRING: login, PREFECT_UI_URL: address if with_scheduler else ""}


def _login() -> str:
    path = login_file()
    if not path.exists() or not path.read_text(encoding="utf-8").strip():
        path.touch(mode=0o600)
        path.write_text(f"fitgraph:{secrets.token_urlsafe()}\n", encoding="utf-8")
    return path.read_text(encoding="utf-8").strip()


def _migration_mark() -> int:
    """Stands in the database itself, so that it goes when that does. It saves a second at each start."""
    return zlib.crc32(version("prefect").encode()) >> 1


def _prepare(database: Path) -> bool:
    """Whether the database is migrated. One whose making was interrupted cannot be, and is deleted."""
    with sqlite_files.opened(database, _REMEDY) as opened:
        (mark,) = opened.execute("pragma user_version").fetchone()
        is_finished = bool(mark) and "flow" in sqlite_files.tables(opened)
        is_used = sqlite_files.has_rows(opened, "flow")
    if not is_finished and not is_used:
        sqlite_files.delete(database)
    return is_finished and mark == _migration_mark()


@contextmanager
def _server(folder: Path, login: str, with_scheduler: bool, migrated: bool) -> Iterator[str]:
    environment = os.environ | {
        "PREFECT_HOME": str(folder),
        "PREFECT_SERVER_API_AUTH_STRING": login,
        "PREFECT_API_AUTH_STRING": login,
        "PREFECT_SERVER_UI_ENABLED": str(with_scheduler),
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": str(not migrated),
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(with_scheduler),
        # In memory, a reboot would forget a run's lease, while the database kept its slot taken.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
    }
    arguments = ["full", str(UI_PORT)] if with_scheduler else ["ephemeral", "0"]
    with (
        (folder / "server.log").open("w") as log,
        start_script(_SCRIPT, arguments, environment, text=True, stdout=subprocess.PIPE, stderr=log) as process,
    ):
        assert process.stdout
        address = f"http://{process.stdout.readline().strip()}"
        if with_scheduler:
            threading.Thread(target=_exit_with, args=(process, folder), daemon=True).start()
        yield address


def _exit_with(server: subprocess.Popen[str], folder: Path) -> None:
    """A schedule without its server would wait in silence. Once it has exited, the system can restart it."""
    if server.wait():  # it gives 0 when we end it
        message = f"The local Prefect server stopped; see {folder / 'server.log'}, and start the schedule again."
        print(f"fitgraph: {message}", file=sys.stderr, flush=True)
        os._exit(1)


def _wait_for(address: str, folder: Path) -> None:
    import httpx

    try:
        # The socket listens from the start, so this returns as soon as the server is ready.
        httpx.get(f"{address}/api/health", timeout=180, trust_env=False).raise_for_status()
    except httpx.HTTPError:
        log = folder / "server.log"
        message = f"The local Prefect server did not start; see {log}, and if that blames prefect.db, {_REMEDY}."
        raise ServiceError(message) from None
