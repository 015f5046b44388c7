"""The `fitgraph` command. Each subcommand imports what it needs, so that help and refusals are quick."""

import io
import os
import signal
import sys
import traceback
from argparse import Namespace
from importlib.resources import files
from pathlib import Path
from types import FrameType
from typing import Any

from ..errors import InputError, SearchError, ServiceError, describe_failure, suggestion
from ..passwords import VARIABLE, passwords, without_password
from ..settings import Settings, make_settings
from .flags import given_settings, parse


def _settings(values: dict[str, Any]) -> Settings:
    """With any password moved to the environment, where no parameter or log can show it."""
    if isinstance(data := values.get("data"), str) and (found := passwords(data)):
        os.environ[VARIABLE], values["data"] = found[0], without_password(data)
    return make_settings(values)


def _run(parsed: Namespace, config: str | Path | None = None) -> None:
    settings = _settings(given_settings(parsed, config or parsed.config))
    if parsed.renew_test and not settings.is_named:
        raise InputError("--renew-test would do nothing: only runs with name or schedule keep their test rows.")
    from .terminal import run_in_terminal

    run_in_terminal(settings, parsed.out, parsed.renew_test)


def _example(parsed: Namespace) -> None:
    configs = {path.stem: path for path in sorted(Path(str(files("fitgraph.conf"))).glob("*.yaml"))}
    if parsed.example is None:
        for name, path in configs.items():
            print(f"{name:<18}{path.read_text(encoding='utf-8').splitlines()[0].removeprefix('# ')}")
    elif parsed.example not in configs:
        raise InputError(f"There is no example {parsed.example!r}. {suggestion(parsed.example, configs)}")
    else:
        _run(parsed, configs[parsed.example])


def _predict(parsed: Namespace) -> None:
    from ..predicting import check_output, predict_table, write_predictions
    from ..report.words import printable
    from ..saved_model import load_model

    settings, out = _settings(given_settings(parsed) | {"target": ""}), Path(parsed.out)
    check_output(out, parsed.source)
    if parsed.model.startswith("models:/"):
        from ..tasks.registry import load_registered

        model = load_registered(parsed.model)
    else:
        model = load_model(Path(parsed.model))
    try:
        predictions, findings = predict_table(model, settings)
    except ValueError as error:  # the model's own copy of the code has its own InputError
        raise InputError(str(error)) from None
    write_predictions(predictions, out)
    for finding in findings:
        print(f"Note: {printable(finding.message)} [{finding.code}]", file=sys.stderr)
    print(f"Wrote {len(predictions):,} prediction(s) to {out}")


def _schedule(parsed: Namespace) -> None:
    settings = _settings(given_settings(parsed, parsed.config))
    if not settings.schedule:
        raise InputError(f"{parsed.config} has no schedule; add one, such as schedule: {{cron: '0 2 * * *'}}.")
    from .scheduling import serve

    serve(settings)


def _promote(parsed: Namespace) -> None:
    from ..tasks.registry import promote_by_hand

    print(promote_by_hand(parsed.model, parsed.version, parsed.pin))


def _ui(parsed: Namespace) -> None:
    from .ui import serve_ui

    serve_ui(parsed.port)


_COMMANDS = {
    "run": _run,
    "example": _example,
    "predict": _predict,
    "schedule": _schedule,
    "promote": _promote,
    "ui": _ui,
}


def execute(arguments: list[str]) -> int:
    """The exit status: 0 done, 2 bad input or settings, 1 anything else."""
    try:
        parsed = parse(arguments)
        _COMMANDS[parsed.command](parsed)
    except KeyboardInterrupt:
        print("fitgraph: stopped.", file=sys.stderr)
        return 1
    except Exception as error:
        from ..report.words import printable

        if not isinstance(error, InputError | SearchError | ServiceError | OSError) and "disk is full" not in str(
            error
        ):
            traceback.print_exc()
        print(f"fitgraph: {printable(describe_failure(error))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise KeyboardInterrupt


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    status = execute(sys.argv[1:])
    sys.stdout.flush()
    sys.stderr.flush()
    # Everything is written and closed. A normal exit would wait for any fit that cannot be interrupted.
    os._exit(status)
