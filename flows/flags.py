"""The command line's grammar. Flags for settings are made from the settings model."""

import argparse
import re
from pathlib import Path
from typing import Any, NoReturn

from ..core.errors import InputError, near_miss
from ..families.names import FAMILY_NAMES
from ..settings.definition import OF_THE_SOURCE, Settings
from ..settings.described import allowed_values
from ..settings.file import anchored, parse_yaml, read_settings_file
from ..settings.metric_names import BUILT_IN
from ..settings.passwords import without_urls

_LISTS = ("drop", "known", "families", "slices")
_MAPPINGS = ("costs", "augment", "schedule")
_SWITCHES = ("nested", "diagnose", "average", "header", "score_test")


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        message = without_urls(message)
        raise InputError(f"{message[0].upper()}{message[1:]}; see {self.prog} --help.")


def _choices(name: str) -> str:
    if name == "families":
        return f" Built in: {', '.join(FAMILY_NAMES)}."
    if name == "metric":
        return f" Built in: {', '.join(BUILT_IN)}."
    values = [value for value in allowed_values(Settings, name) if isinstance(value, str)]
    return f" One of: {', '.join(values)}." if values and name != "decimal" else ""


def _add_settings(parser: argparse.ArgumentParser, names: Any) -> None:
    group = parser.add_argument_group("settings (lists are comma-separated, mappings are inline YAML)")
    for name in names:
        field, flag = Settings.model_fields[name], f"--{name.replace('_', '-')}"
        default = "" if field.is_required() or field.default in (None, [], {}) else f" Default: {field.default}."
        options: dict[str, Any] = {"nargs": "?", "const": "true"} if name in _SWITCHES else {}
        text = f"{field.description}{_choices(name)}{default}".replace("%", "%%")
        group.add_argument(
            flag, help=text, metavar="X", action="append" if name in (*_LISTS, "kinds") else "store", **options
        )
        if name in _SWITCHES:
            group.add_argument(
                f"--no-{flag[2:]}", dest=name, action="store_const", const="false", help=argparse.SUPPRESS
            )


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="fitgraph", description="Model selection with an honest error.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="select a model for a table")
    run.add_argument("source", nargs="?", metavar="DATA", help="a file, or a database URL with --query")
    run.add_argument("--config", metavar="FILE", help="a YAML file of settings; flags beat it")
    example = commands.add_parser("example", help="run a shipped configuration, or list them")
    example.add_argument("example", nargs="?", metavar="NAME")
    for command in (run, example):
        command.add_argument("--out", metavar="DIR", help="default: fitgraph-runs/NAME/TIMESTAMP")
        command.add_argument("--renew-test", action="store_true", help="draw new test rows under this name")
        _add_settings(command, Settings.model_fields)

    predict = commands.add_parser("predict", help="predict new rows with a model")
    predict.add_argument("model", metavar="MODEL", help="a run's model folder, or models:/NAME@champion")
    predict.add_argument("source", metavar="DATA", help="a file, or a database URL with --query")
    predict.add_argument("--out", metavar="FILE", required=True, help=".csv, .tsv, .parquet or .jsonl")
    predict.add_argument("--interval", type=float, metavar="LEVEL", help="add a range, such as 0.9, to each number")
    _add_settings(predict, OF_THE_SOURCE)

    evaluate = commands.add_parser(
        "evaluate", help="score a model on new labelled rows; exits with 3 if it is worse than promised"
    )
    evaluate.add_argument("model", metavar="MODEL", help="a run's model folder, or models:/NAME@champion")
    evaluate.add_argument("source", metavar="DATA", help="a file, or a database URL with --query")
    evaluate.add_argument("--out", metavar="DIR", help="for evaluation.json and evaluation.csv")
    evaluate.add_argument("--log", action="store_true", help="log it to the MLflow experiment NAME/evaluations")
    _add_settings(evaluate, OF_THE_SOURCE)

    compare = commands.add_parser("compare", help="say which of two runs on one table is better")
    for side in "ab":
        compare.add_argument(side, metavar=side.upper(), help="an output folder, or an MLflow run id")
    compare.add_argument("--metric", metavar="X", help="default: that of A")

    schedule = commands.add_parser("schedule", help="serve a configuration on its schedule")
    schedule.add_argument("config", metavar="CONFIG")
    promote = commands.add_parser("promote", help="move the champion by hand")
    promote.add_argument("model", metavar="NAME")
    promote.add_argument("version", metavar="VERSION")
    promote.add_argument("--pin", action="store_true", help="runs never move a pinned champion")
    prune = commands.add_parser("prune", help="erase old runs, but not the ledger, the looks or aliased versions")
    prune.add_argument("experiment", metavar="NAME")
    prune.add_argument("--keep-last", type=int, required=True, metavar="N", help="how many of the latest runs stay")
    restore = commands.add_parser("restore", help="bring back a name's deleted MLflow experiments")
    restore.add_argument("experiment", metavar="NAME")
    upgrade = commands.add_parser("upgrade", help="save a stored model again, for today's libraries")
    upgrade.add_argument("model", metavar="MODEL", help="a run's model folder, or models:/NAME@champion")
    upgrade.add_argument("--out", metavar="DIR", required=True)
    commands.add_parser("ui", help="serve the MLflow UI on this machine").add_argument("--port", type=int)

    parsed, unknown = parser.parse_known_args(arguments)
    if unknown and re.match(r"--\w", unknown[0]):
        flags = {name: list(command._option_string_actions) for name, command in commands.choices.items()}
        raise InputError(f"Unknown setting {(flag := unknown[0].split('=')[0])}. {_hint(flag, parsed.command, flags)}")
    if unknown:
        parser.error(f"unexpected argument {unknown[0]!r}")
    return parsed


def _hint(flag: str, command: str, flags: dict[str, list[str]]) -> str:
    if other := next((name for name, own in flags.items() if flag in own), None):
        return f"It belongs to fitgraph {other}."
    meant = near_miss(flag, flags[command])
    return f"Did you mean {meant!r}?" if meant else f"See fitgraph {command} --help."


def given_settings(parsed: argparse.Namespace, config: str | Path | None = None) -> dict[str, Any]:
    """The file's settings, overridden by the flags."""
    values = read_settings_file(Path(config)) if config else {}
    flags = {name: text for name in Settings.model_fields if (text := getattr(parsed, name, None)) is not None}
    if source := getattr(parsed, "source", None) or flags.get("data"):
        flags["data"] = anchored(source, Path.cwd())
    for name, text in flags.items():
        if name in _LISTS:
            values[name] = [item for part in text for item in _items(part, name)]
        elif name == "kinds":
            values[name] = parse_yaml("{" + ", ".join(part.strip().strip("{}") for part in text) + "}", "--kinds")
        else:
            values[name] = parse_yaml(text, f"--{name}") if name in _MAPPINGS else text
    return values


def _items(text: str, name: str) -> list[Any]:
    if text.startswith(("[", "{")) or (name == "families" and ":" in text):
        parsed = parse_yaml(text, f"--{name}")
        return parsed if isinstance(parsed, list) else [parsed]
    return [item.strip() for item in text.split(",") if item.strip()]
