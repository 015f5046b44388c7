"""Prefect's API for one command: the user's own where it is configured, else a local one."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from ..errors import ServiceError
from ..tasks.environment import home

UI_PORT = 4200


@contextmanager
def prefect_api(meanwhile: Callable[[], object], with_scheduler: bool = False) -> Iterator[str]:
    """Yields the UI's address, if there is one. `meanwhile` runs while the server starts."""
    (folder := home() / "prefect").mkdir(parents=True, exist_ok=True)
    from prefect.settings import PREFECT_API_URL, PREFECT_UI_URL, get_current_settings, temporary_settings

    if get_current_settings().api.url:
        meanwhile()
        yield get_current_settings().ui_url or ""
        return
    migrated = folder / f"migrated-{version('prefect')}"
    with ExitStack() as running:
        with ExitStack() as starting:
            if not migrated.exists():  # two first starts would race through the migrations
                starting.enter_context(FileLock(folder / "start.lock"))
            address = running.enter_context(_server(folder, with_scheduler, migrated.exists()))
            meanwhile()
            _wait_for(address, folder)
            migrated.touch()
        ui = address if with_scheduler else ""
        with temporary_settings({PREFECT_API_URL: f"{address}/api", PREFECT_UI_URL: ui}):
            yield ui


@contextmanager
def _server(folder: Path, with_scheduler: bool, migrated: bool) -> Iterator[str]:
    environment = os.environ | {
        "PREFECT_HOME": str(folder),
        "PREFECT_SERVER_UI_ENABLED": str(with_scheduler),
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": str(not migrated),
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(with_scheduler),
    }
    arguments = ["full", str(UI_PORT)] if with_scheduler else ["ephemeral", "0"]
    # -P keeps the user's folder off its import path. In its own session, Ctrl-C reaches it only
    # through us, after the run's last state is written.
    command = [sys.executable, "-P", str(Path(__file__).with_name("server_process.py")), *arguments]
    with (
        (folder / "server.log").open("w") as log,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, env=environment, text=True,
            start_new_session=True, creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        ) as process,
    ):  # fmt: skip
        assert process.stdout
        yield f"http://{process.stdout.readline().strip()}"


def _wait_for(address: str, folder: Path) -> None:
    import httpx

    try:
        # The socket listens from the start, so this returns as soon as the server is ready.
        httpx.get(f"{address}/api/health", timeout=180, trust_env=False).raise_for_status()
    except httpx.HTTPError:
        log = folder / "server.log"
        last = log.read_text(errors="replace").strip().splitlines()[-3:]
        raise ServiceError(f"The local Prefect server did not start; see {log}. {' '.join(last)}") from None
