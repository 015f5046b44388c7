"""A Prefect flow that stores no secret, and that starts no open server when it is called from Python."""

import os
from typing import Any

from prefect import Flow
from prefect.context import FlowRunContext, TaskRunContext
from prefect.utilities.callables import get_call_parameters

from ..core.errors import InputError
from ..settings.definition import Settings, make_settings
from .prefect_server import lasting_prefect_api


def guarded[F: Flow[Any, Any]](flow: F) -> F:
    flow.__class__ = _Guarded  # type: ignore[assignment]  # Prefect's decorator makes only its own class
    return flow


class _Guarded(Flow[Any, Any]):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        settings = args[0] if args else kwargs.get("settings")
        if isinstance(settings, dict) and not isinstance(settings.get("data"), str | os.PathLike | None):
            # A DataFrame is no setting, but this is where select() takes one.
            apart = {"settings": settings | {"data": None}, "data": settings["data"]}
            args, kwargs = (), get_call_parameters(self.fn, args, kwargs) | apart
        if FlowRunContext.get() or TaskRunContext.get():  # it belongs on its parent's server
            return super().__call__(*args, **kwargs)
        with lasting_prefect_api():
            return super().__call__(*args, **kwargs)

    def with_options(self, **options: Any) -> Any:
        return guarded(super().with_options(**options))

    def validate_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Prefect's own message would quote all the settings."""
        return super().validate_parameters(parameters | {"settings": _checked(parameters.get("settings"))})

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Prefect stores them before it validates them. Of invalid settings, any value may be a misplaced secret."""
        parameters = parameters | {"data": None}  # never the table
        try:
            checked = _checked(parameters.get("settings"))
        except InputError:
            return super().serialize_parameters(parameters | {"settings": {}})
        return super().serialize_parameters(parameters | {"settings": checked.stored()})


def _checked(settings: Any) -> Settings:
    if isinstance(settings, Settings):
        return settings
    if not isinstance(settings, dict):
        raise InputError('The flow takes its settings as a dict, such as {"data": "houses.csv", "target": "Price"}.')
    return make_settings(settings)
