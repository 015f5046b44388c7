"""`fitgraph schedule`: serves the flow as a Prefect deployment."""

from contextlib import suppress
from datetime import timedelta

from ..errors import InputError
from ..naming import file_name, run_name
from ..search.requests import make_requests
from ..settings import Settings
from .prefect_server import prefect_api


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

    with prefect_api(_check_mlflow, with_scheduler=True) as ui, suppress(KeyboardInterrupt):
        from .select_model import select_model

        name = run_name(settings)
        print(f"Serving {name}; Prefect's UI is at {ui}. Stop with Ctrl-C.", flush=True)
        select_model.serve(
            name=file_name(name),
            schedule=clock,
            parameters={"settings": settings.stored()},
            # A night that runs long makes the next one give way, rather than queue up behind it.
            global_limit=ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW),
            entrypoint_type=EntrypointType.MODULE_PATH,
            print_starting_message=False,
        )


def _check_timezone(name: str | None) -> None:
    from zoneinfo import ZoneInfo

    if name:
        ZoneInfo(name)


def _check_mlflow() -> None:
    from ..tasks.tracker import Tracker

    Tracker()
