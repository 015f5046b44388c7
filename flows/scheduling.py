"""`fitgraph schedule`: serves the flow as a Prefect deployment."""

import asyncio
import signal
import tempfile
from contextlib import AbstractContextManager, suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

from filelock import Timeout

from ..core.errors import InputError
from ..families.spaces.requests import make_requests
from ..settings.definition import Settings
from ..settings.naming import file_name, run_name
from ..tasks.environment import lock_of
from ..tasks.scratch import scratch
from .prefect_server import is_configured, login_file, prefect_api

_HANDOVER_SECONDS = 10  # for a schedule that is just shutting down


def serve(settings: Settings) -> None:
    from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
    from prefect.schedules import Cron, Interval
    from prefect.types.entrypoint import EntrypointType

    when = settings.schedule
    assert when
    make_requests(settings)
    try:
        clock = (
            Cron(when.cron, timezone=when.timezone) if when.cron else Interval(timedelta(seconds=when.interval or 0))
        )
        _check_timezone(when.timezone)
    except (ValueError, KeyError) as error:
        raise InputError(f"schedule cannot be used: {error}".rstrip(".") + ".") from None

    name, is_local = run_name(settings), not is_configured()
    with (
        _sole_server(name),
        scratch() as temporary,
        prefect_api(_check_mlflow, with_scheduler=True) as ui,
        suppress(KeyboardInterrupt, SystemExit),
    ):
        from prefect.runner import Runner

        from .dead_runs import resume_dead_run
        from .select_model import select_model

        tempfile.tempdir = str(temporary)  # where Prefect's runner makes a folder
        runner = Runner(name=file_name(name), pause_on_shutdown=True)
        deployment_id = runner.add_flow(
            select_model,
            name=file_name(name),
            schedule=clock,
            parameters={"settings": settings.stored()},
            # A night that runs long makes the next one give way, rather than queue up behind it.
            concurrency_limit=ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW),
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        assert isinstance(deployment_id, UUID)
        resumes = resume_dead_run(deployment_id)
        login = f" Log in with the line in {login_file()}." if is_local else ""
        print(f"Serving {name}; Prefect's UI is at {ui}.{login} Stop with Ctrl-C.", flush=True)
        if resumes:
            print("The last run was cut off, and goes on now.", flush=True)
        signal.signal(signal.SIGINT, runner.handle_sigterm)  # an interrupt would tear through its event loop
        asyncio.run(runner.start())


def _sole_server(name: str) -> AbstractContextManager[Any]:
    """A second one would take the first one's run for a dead one."""
    try:
        return lock_of("schedule", file_name(name)).acquire(timeout=_HANDOVER_SECONDS)
    except Timeout:
        raise InputError(f"{name} is already being served from this home; stop that schedule first.") from None


def _check_timezone(name: str | None) -> None:
    from zoneinfo import ZoneInfo

    if name:
        ZoneInfo(name)


def _check_mlflow() -> None:
    from ..tasks.tracker import Tracker

    Tracker()
