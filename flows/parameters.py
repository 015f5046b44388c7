"""Keeps passwords out of the parameters that Prefect stores."""

from typing import Any, TypeVar

from prefect import Flow

from ..passwords import without_password

F = TypeVar("F", bound=Flow[Any, Any])


def storing_no_password(flow: F) -> F:
    """Prefect stores a dict of settings as it came, before it becomes a `Settings` that hides the password."""
    serialize = flow.serialize_parameters

    def hiding(parameters: dict[str, Any]) -> dict[str, Any]:
        stored = serialize(parameters)
        if isinstance(settings := stored.get("settings"), dict) and isinstance(settings.get("data"), str):
            settings["data"] = without_password(settings["data"])
        return stored

    flow.serialize_parameters = hiding  # type: ignore[method-assign]
    return flow
