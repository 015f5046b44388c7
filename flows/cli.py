"""The `fitgraph` command. Each subcommand imports what it needs, so that help and refusals are quick."""

import io
import os
import re
import sys
import traceback
from argparse import Namespace
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

from ..core.errors import (
    InputError,
    SearchError,
    ServiceError,
    counted,
    describe_failure,
    is_disk_full,
    listing,
    suggestion,
)
from ..settings.definition import OF_THE_SOURCE, Settings, make_settings
from ..settings.passwords import expand, split_secrets
from . import stopping
from .flags import given_settings, parse
lazy from ..api.comparing import compare
lazy from ..api.evaluating import check_folder, evaluate
lazy from ..core.words import printable
lazy from ..report.summary import labelled
lazy from ..shipping.predicting import check_output, predict_file, write_predictions
lazy from ..shipping.saved_model import load_model
lazy from ..tasks.evaluations import log_evaluation
lazy from ..tasks.models import save_mlflow_model
lazy from ..tasks.promotion import promote_by_hand
lazy from ..tasks.pruning import prune
lazy from ..tasks.registry import load_registered
lazy from ..tasks.stored_runs import download_record
lazy from ..tasks.tracker import Tracker
lazy from .scheduling import serve
lazy from .terminal import run_in_terminal
lazy from .ui import serve_ui

_EXPLAINED = (InputError, SearchError, ServiceError, OSError, MemoryError)  # one sentence says it all
_PROMISE_BROKEN = 3  # an exit status


def _settings(values: dict[str, Any]) -> Settings:
    """With any secrets moved to the environment, where no parameter or log can show them."""
    if isinstance(values.get("data"), str):
        values["data"], secrets = split_secrets(values["data"])
        os.environ.update({variable: expand(secret) for variable, secret in secrets.items()})
    return make_settings(values)


def _run(parsed: Namespace, config: str | Path | None = None) -> None:
    settings = _settings(given_settings(parsed, config or parsed.config))
    if parsed.renew_test and not settings.is_named:
        raise InputError("--renew-test would do nothing: only runs with name or schedule keep their test rows.")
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


def _load(model: str, with_todays_code: bool = False) -> Any:
    if model.startswith("models:/"):
        return load_registered(model, with_todays_code)
    return load_model(Path(model).expanduser(), with_todays_code)


def _predict(parsed: Namespace) -> None:
    settings, out = _settings(given_settings(parsed) | {"target": ""}), Path(parsed.out).expanduser()
    check_output(out, settings.data)
    model = _load(parsed.model)
    try:
        predictions, findings = predict_file(model, settings, parsed.interval)
    except ValueError as error:  # the model's own copy of the code has its own InputError
        raise InputError(str(error)) from None
    findings += write_predictions(predictions, out)
    for finding in findings:
        print(f"Note: {printable(finding.message)} [{finding.code}]", file=sys.stderr)
    print(f"Wrote {counted(len(predictions), 'prediction')} to {out}")


def _evaluate(parsed: Namespace) -> int:
    settings, out = _settings(given_settings(parsed) | {"target": ""}), parsed.out and Path(parsed.out).expanduser()
    if out:
        check_folder(out, settings.data)
    model = _load(parsed.model) if parsed.model.startswith("models:/") else parsed.model
    try:
        evaluation = evaluate(model, settings.data, **settings.model_dump(include=set(OF_THE_SOURCE)))
    except ValueError as error:  # the model's own copy of the code has its own InputError
        raise InputError(str(error)) from None
    print(evaluation)
    if out:
        evaluation.save(out)
    if parsed.log:
        logged = log_evaluation(evaluation.to_dict(), {"model": parsed.model, "data": settings.stored()["data"]})
        print(labelled([("MLflow", logged["link"])]))
    return _PROMISE_BROKEN if evaluation.as_promised is False else 0


def _compare(parsed: Namespace) -> None:
    def found(run: str) -> Any:
        is_run_id = re.fullmatch(r"[0-9a-f]{32}", run) and not Path(run).exists()
        return download_record(run) if is_run_id else run

    comparison = compare(found(parsed.a), found(parsed.b), parsed.metric)
    print(labelled([("Runs", f"A is {parsed.a}, and B is {parsed.b}.")]), comparison, sep="\n")


def _schedule(parsed: Namespace) -> None:
    settings = _settings(given_settings(parsed, parsed.config))
    if not settings.schedule:
        raise InputError(f"{parsed.config} has no schedule; add one, such as schedule: {{cron: '0 2 * * *'}}.")
    serve(settings)


def _promote(parsed: Namespace) -> None:
    print(promote_by_hand(parsed.model, parsed.version, parsed.pin))


def _prune(parsed: Namespace) -> None:
    print(prune(parsed.experiment, parsed.keep_last))


def _restore(parsed: Namespace) -> None:
    tracker = Tracker()
    if not (restored := tracker.retry(lambda: tracker.restore(parsed.experiment))):
        raise InputError(f"There is no deleted MLflow experiment {parsed.experiment!r}; check the name.")
    print(f"Restored {listing(restored)}.")


def _upgrade(parsed: Namespace) -> None:
    if (out := Path(parsed.out).expanduser()).exists():
        raise InputError(f"{out} exists; name a new folder for the upgraded model.")
    save_mlflow_model(_load(parsed.model, with_todays_code=True), out)
    print(f"Wrote the model to {out}")


def _ui(parsed: Namespace) -> None:
    serve_ui(parsed.port)


_COMMANDS: dict[str, Callable[[Namespace], int | None]] = {
    "run": _run,
    "example": _example,
    "predict": _predict,
    "evaluate": _evaluate,
    "compare": _compare,
    "schedule": _schedule,
    "promote": _promote,
    "prune": _prune,
    "restore": _restore,
    "upgrade": _upgrade,
    "ui": _ui,
}


def execute(arguments: list[str]) -> int:
    """The exit status: 0 done, 2 bad input or settings, 3 a broken promise, 1 anything else."""
    try:
        parsed = parse(arguments)
        return _COMMANDS[parsed.command](parsed) or 0
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt) or stopping.requested.is_set():
            print(stopping.MESSAGE, file=sys.stderr)
            return 1
        if not isinstance(error, Exception):
            raise
        if not isinstance(error, _EXPLAINED) and not is_disk_full(error):
            traceback.print_exc()
        print(f"fitgraph: {printable(describe_failure(error))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1


def main() -> None:
    stopping.listen()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    status = execute(sys.argv[1:])
    sys.stdout.flush()
    sys.stderr.flush()
    # Everything is written and closed. A normal exit would wait for any fit that cannot be interrupted.
    os._exit(status)
