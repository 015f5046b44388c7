"""Settings as YAML. Version 1.2 reads 1e-4 as a number and yes as a word."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode

from ..core import limits
from ..core.errors import InputError
from .passwords import is_connection_string


def parse_yaml(text: str | bytes, source: str) -> Any:
    if len(text) > limits.SETTINGS_BYTES:
        raise InputError(f"{source} is past the limit of {limits.SETTINGS_BYTES // 2**20} MiB for settings.")
    try:
        # Aliases are still shared among the nodes, and cost nothing until values are made of them.
        limits.refuse_sprawl(YAML(typ="safe", pure=True).compose(text), source, _nodes_in)
        return YAML(typ="safe", pure=True).load(text)
    except InputError:
        raise
    except RecursionError:
        raise limits.too_deep(source) from None
    except ValueError, TypeError:
        raise InputError(f"{source} has an impossible date, number or key; put it in quotes.") from None
    except MarkedYAMLError as error:
        # The library's own message quotes the line, which may hold a password.
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = str(error.problem).split(" with value")[0]
        if b"\xc2\xa0" in (text if isinstance(text, bytes) else text.encode()):
            problem += " (it has no-break spaces; type plain ones)"
        raise InputError(f"{source} is not valid YAML{line}: {problem}.") from None
    except YAMLError:
        raise InputError(f"{source} is not valid YAML; save it as UTF-8 text.") from None


def _nodes_in(node: Any) -> list[Any]:
    if isinstance(node, MappingNode):
        return [part for pair in node.value for part in pair]
    return list(node.value) if isinstance(node, SequenceNode) else []


def read_settings_file(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            values = parse_yaml(file.read(limits.SETTINGS_BYTES + 1), str(path))
    except OSError as error:
        raise InputError(f"Cannot read the configuration {path}: {error.strerror}.") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold one 'setting: value' a line.")
    if isinstance(values.get("data"), str):
        values["data"] = anchored(values["data"], path.parent)
    return values


def anchored(data: str, folder: Path) -> str:
    """`data` with a relative path made absolute, so that it means the same from any folder."""
    if data.startswith("sqlite:///") and "${" not in data and "file:" not in data:
        file, mark, options = data.removeprefix("sqlite:///").partition("?")
        return f"sqlite:///{(folder / Path(file).expanduser()).resolve()}{mark}{options}"
    if "://" in data or data.startswith(("${", "example:")):
        return data
    path = str((folder / Path(data).expanduser()).resolve())
    return data if is_connection_string(data) and is_connection_string(path) else path


def to_yaml(values: Any, inline: bool = False) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = True if inline else None
    yaml.width = 10_000
    yaml.representer.sort_base_mapping_type_on_output = False
    stream = io.StringIO()
    yaml.dump(values, stream)
    return stream.getvalue()
