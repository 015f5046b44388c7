"""Sends a record and its model to MLflow and to the output folder. Any part may be repeated."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..assessment.rivals import Challenger
from ..core.findings import Finding
from ..model.estimator import Model
from ..record.destination import install
from ..record.record import Record
from ..record.storage import write_summary
from ..record.summary import upgraded
from ..report.figures import Figures
from ..report.files import write_files, write_page
from ..report.summary import model_markdown, summary_markdown
from ..settings.definition import make_settings
from .champions import add_selection
from .models import log_model, save_mlflow_model
from .promotion import register
from .run import Run
from .run_details import choice_params, log_details
from .scratch import scratch
from .tracker import Tracker
from .trial_runs import log_trials

_WORN_LOOKS = 20


@dataclass(frozen=True)
class Published:
    summary: dict[str, Any]  # with a `link` to its run
    note: str  # the run's description, in Markdown


def publish_finished(record: Record, model: Model) -> dict[str, Any]:
    """For a result that was made outside the flow. One that this store has already is left as it is."""
    anonymous = record.with_run("", 1, []).summary
    token = hashlib.sha256(json.dumps([anonymous, record.settings], sort_keys=True).encode()).hexdigest()[:32]
    run = Run(make_settings(record.settings), token)
    if summary := run.tracker.retry(lambda: _published_before(run, record.summary["run_id"])):
        return summary
    with run.tracked():
        run.open({"fitgraph.fingerprint": record.summary["fingerprint"]})
        run.count_look(record.held_out)
        return publish_record(run, record, model).summary


def _published_before(run: Run, run_id: str | None) -> dict[str, Any] | None:
    tracker = run.tracker
    for found in (tracker.find_run(run_id), *tracker.runs([run.experiment], {"fitgraph.token": run.token})):
        if found and (found.info.status, found.info.lifecycle_stage) == ("FINISHED", "active"):
            with scratch() as folder:
                stored = tracker.download(found.info.artifact_uri, "result.json", folder).read_bytes()
            return _with_link(tracker, found, upgraded(json.loads(stored)))
    return None


def _with_link(tracker: Tracker, run: Any, summary: Mapping[str, Any]) -> dict[str, Any]:
    return {**summary, "link": tracker.link(f"experiments/{run.info.experiment_id}/runs/{run.info.run_id}")}


def publish_record(
    run: Run, record: Record, model: Model, challenger: Challenger | None = None, out: Path | None = None
) -> Published:
    """Without a `challenger`, a named run's model is registered, but does not compete to be the champion."""
    tracker, record = run.tracker, record.with_run(run.id, run.looks, wear(run))
    figures = Figures(record)
    with scratch() as temporary:
        (files := temporary / "files").mkdir()
        write_files(record, figures, partial(save_mlflow_model, model), files)
        if out:
            install(files, out, run.settings.data)  # first, so that an outage cannot keep the result from the user
        trials = log_trials(run, record.trials)
        # MLflow keeps the model once, as a logged model. runs:/ID/model still leads to it.
        _log_files(run, (path for path in files.iterdir() if path.name != "model"))
        logged = shutil.copytree(files / "model", temporary / "model")
        if run.ledger and challenger:
            add_selection(challenger, files, logged)
        params, description = choice_params(record.summary), model_markdown(record.summary)
        model_id = tracker.retry(lambda: log_model(tracker, run.mlflow, logged, params, description))
        if run.settings.is_named:
            decision = tracker.retry(partial(register, run, record.summary, challenger, model_id))
            record = record.with_champion(decision)
            _log_files(run, [write_summary(record, files), write_page(record, figures, files)])
            if out:
                install(files, out, run.settings.data)
    note = summary_markdown(record.summary) + "  \n" + _links(run, trials, model_id)
    tracker.retry(lambda: log_details(run, record, model_id, note))
    return Published(_with_link(tracker, run.mlflow, record.summary), note)


def wear(run: Run) -> list[Finding]:
    if run.looks < _WORN_LOOKS:
        return []
    fix = "Draw new ones with fitgraph run --renew-test" if run.ledger else "Trust the nested estimate, or get new rows"
    message = f"These test rows have been looked at {run.looks} times, and now flatter the best model. {fix}."
    return [Finding("test_worn", message)]


def _log_files(run: Run, paths: Iterable[Path]) -> None:
    for path in paths:
        run.tracker.retry(partial(run.tracker.client.log_artifact, run.id, str(path)))


def _links(run: Run, trials: str, model_id: str) -> str:
    of_this_run = quote(f"tags.`fitgraph.run_id` = '{run.id}'", safe="")
    links = {
        "Trials": run.tracker.link_within(f"experiments/{trials}/runs", f"&searchFilter={of_this_run}"),
        "Model": run.tracker.link_within(f"experiments/{run.experiment}/models/{model_id}"),
        "Prefect run": run.prefect_link,
    }
    return " · ".join(f"[{name}]({link})" for name, link in links.items() if link)
