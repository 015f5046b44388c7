"""The settings as keywords, for signatures and help."""

import inspect
import textwrap
from collections.abc import Callable, Collection
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

_PLACE = "{settings}"  # in a docstring
_HELP_WIDTH = 100
# What may be passed, where that is more than what the model keeps.
_PASSED_AS = {
    "drop": "str | list[str]",
    "known": "str | list[str]",
    "slices": "str | list[str]",
    "families": "str | list[Any] | dict[str, Any] | None",
}


def type_text(model: type[BaseModel], name: str) -> str:
    """A setting's type, as it is written in Python."""
    return _PASSED_AS.get(name) or _written(model.model_fields[name].annotation)


def allowed_values(model: type[BaseModel], name: str) -> list[Any]:
    """The values that a setting lists, if it does."""
    kind = model.model_fields[name].annotation
    return [value for part in (kind, *get_args(kind)) if get_origin(part) is Literal for value in get_args(part)]


def _written(kind: Any) -> str:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _written(parts[0])
    if origin in (Union, UnionType):
        return " | ".join(map(_written, parts))
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, parts))}]"
    if origin:
        return f"{origin.__name__}[{', '.join(map(_written, parts))}]"
    if inspect.isclass(kind) and issubclass(kind, BaseModel):
        return "dict[str, Any]"
    return "None" if kind is NoneType else str(kind.__name__)


def with_settings_in_docstring(docstring: str | None, model: type[BaseModel], but: Collection[str] = ()) -> str:
    """In NumPy's style, with an entry for each setting in place of `{settings}`."""
    entries = []
    for name, field in model.model_fields.items():
        if name not in but:
            default = "" if field.is_required() else f", default {field.default!r}"
            meaning = textwrap.fill(field.description or "", _HELP_WIDTH)
            entries.append(f"{name} : {type_text(model, name)}{default}\n{textwrap.indent(meaning, '    ')}")
    return inspect.cleandoc(docstring or "").replace(_PLACE, "\n".join(entries))


def takes_settings[F: Callable[..., Any]](model: type[BaseModel], but: Collection[str]) -> Callable[[F], F]:
    """Spells out `**settings` in the signature and the docstring of a function or class."""

    def describe(taker: F) -> F:
        signature = inspect.signature(taker)
        own = [one for one in signature.parameters.values() if one.kind is not one.VAR_KEYWORD]
        left_out = {*but, *signature.parameters}
        keywords = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=type_text(model, name)
            )
            for name, field in model.model_fields.items()
            if name not in left_out
        ]
        taker.__signature__ = signature.replace(parameters=own + keywords)  # type: ignore[attr-defined]
        taker.__doc__ = with_settings_in_docstring(taker.__doc__, model, left_out)
        return taker

    return describe
