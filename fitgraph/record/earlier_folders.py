"""The record of a folder that was written before records were stored, from its CSV files, images and page."""

import html
import re
from base64 import b64encode
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..scoring.metrics import METRICS, Scale
from ..tables.spreadsheet import read_written_csv
from .frames import TRIAL_COLUMNS
from .record import Chart, Record, TrialRecord

_WHOLE_NUMBER = r"0|-?[1-9]\d{0,17}"  # as it is printed, and within 64 bits


def recover_record(folder: Path, summary: dict[str, Any], settings: dict[str, Any]) -> Record:
    trials = _trials(folder / "trials.csv", METRICS[summary["metric"]])
    chosen = summary["best_single"]["family"]
    families = list(dict.fromkeys([chosen, *(trial.family for trial in trials)]))
    return Record(
        summary=summary,
        settings=settings,
        trials=trials,
        predictions=_predictions(folder / "predictions.csv", summary["classes"]),
        charts=_charts(folder / "figures", families),
        methods=_methods(folder / "report.html"),
        held_out=None,
    )


def _trials(path: Path, metric: Scale) -> list[TrialRecord]:
    table = read_written_csv(path, text=["study", "family"])
    trials = []
    for (study, family, number), rows in table.groupby(list(TRIAL_COLUMNS[:3]), sort=False, dropna=False):
        settings = rows.drop(columns=list(TRIAL_COLUMNS)).dropna(axis=1).convert_dtypes().to_dict("list")
        on_path = {name: values for name, values in settings.items() if len(set(values)) > 1}
        error = next(iter(rows["error"].dropna()), None)
        scored = rows[:0] if error else rows
        is_average = pd.isna(number)
        trial = TrialRecord(
            study=int(study) if study.isdecimal() else study,
            family=family,
            number=None if is_average else int(number),
            params={name: values[0] for name, values in settings.items() if name not in on_path},
            path=on_path,
            train=[] if is_average else scored["train"].tolist(),
            validation=scored["validation"].tolist(),
            best=0 if error else int(np.nanargmin(metric.loss(rows["validation"]))),
            error=error,
        )
        trials.append(trial)
    return trials


def _predictions(path: Path, classes: list[Any] | None) -> pd.DataFrame:
    labelled = ["actual", "prediction"] if classes else []
    table = read_written_csv(path, text=["id", *labelled]).astype({"fold": "Int64"})
    labels = {str(label): label for label in classes or ()}
    for name in labelled:
        if table[name].dropna().isin(labels).all():  # format 1 spelled dates in two ways
            table[name] = table[name].map(labels)
    if table["id"].isna().all():
        table["id"] = None
    elif table["id"].dropna().str.fullmatch(_WHOLE_NUMBER).all():
        table["id"] = table["id"].astype("Int64")
    return table


def _charts(folder: Path, families: list[str]) -> dict[str, Chart]:
    """These figures cannot be drawn again, so their images are kept."""
    charts = {}
    for table in sorted(folder.glob("*.csv")):
        paths = {form: table.with_suffix(f".{form}") for form in ("png", "svg")}
        if all(path.is_file() for path in paths.values()):
            images = {form: b64encode(path.read_bytes()).decode() for form, path in paths.items()}
            family = max((name for name in families if table.stem.startswith(f"{name}_")), key=len, default=None)
            charts[table.stem] = Chart("image", read_written_csv(table), images, family)
    return dict(sorted(charts.items(), key=lambda named: named[1].family != families[0]))


def _methods(page: Path) -> str:
    text = page.read_text(encoding="utf-8") if page.is_file() else ""
    found = re.search(r"<h2>Methods</h2>\s*<p>(.*?)</p>", text, re.DOTALL)
    return html.unescape(found[1]) if found else ""
