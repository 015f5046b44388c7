"""The record in a result's folder."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.errors import InputError
from ..core.formats import refuse_newer
from ..settings.file import parse_yaml, to_yaml
from ..tables.spreadsheet import write_csv
from .earlier_folders import recover_record
from .frames import trials_frame
from .record import Chart, HeldOut, Record, TrialRecord
from .summary import upgraded
lazy from .studies import write_studies

FORMAT = 1
EXACT = "fitgraph-record"  # a folder for what the CSV files round, guard or leave out
_SAMPLING = "sampling.parquet"


def write_record(record: Record, folder: Path) -> None:
    write_summary(record, folder)
    (folder / "settings.yaml").write_text(to_yaml(record.settings), encoding="utf-8")
    write_csv(trials_frame(record.trials), folder / "trials.csv")
    write_csv(record.predictions, folder / "predictions.csv")
    write_studies(record, folder)
    rest = {
        "format": FORMAT,
        "trials": [vars(trial) for trial in record.trials],
        "charts": {name: vars(chart) | {"table": _as_lists(chart.table)} for name, chart in record.charts.items()},
        "methods": record.methods,
        "finished": record.finished,
        "has_sampling": record.sampling is not None,
        "held_out": record.held_out and asdict(record.held_out),
    }
    (folder / EXACT).mkdir()
    (folder / EXACT / "record.json").write_text(json.dumps(rest), encoding="utf-8")
    record.predictions.to_parquet(folder / EXACT / "predictions.parquet", compression="zstd")
    if record.sampling is not None:
        record.sampling.to_parquet(folder / EXACT / _SAMPLING, compression="zstd")


def write_summary(record: Record, folder: Path) -> Path:
    (path := folder / "result.json").write_text(json.dumps(record.summary, indent=2), encoding="utf-8")
    return path


def read_record(folder: Path) -> Record:
    if not (folder / "result.json").is_file():
        raise InputError(f"{folder} holds no result.json; name the folder that --out or save() wrote.")
    try:
        return _read(folder)
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"The result in {folder} is not whole: {error.filename or error} is gone.") from None
    except (ValueError, LookupError, TypeError, OSError) as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:150]
        raise InputError(f"The result in {folder} is damaged ({cause}); restore its files.") from None


def _read(folder: Path) -> Record:
    summary = dict(upgraded(json.loads((folder / "result.json").read_bytes())))
    settings = parse_yaml((folder / "settings.yaml").read_text(encoding="utf-8"), "settings.yaml")
    if not (folder / EXACT / "record.json").exists():
        return recover_record(folder, summary, settings)
    rest = json.loads((folder / EXACT / "record.json").read_bytes())
    refuse_newer(rest["format"], FORMAT, f"The result in {folder}")
    return Record(
        summary=summary,
        settings=settings,
        trials=[TrialRecord(**trial) for trial in rest["trials"]],
        predictions=pd.read_parquet(folder / EXACT / "predictions.parquet"),
        charts={name: Chart(**chart | {"table": _as_table(chart["table"])}) for name, chart in rest["charts"].items()},
        methods=rest["methods"],
        held_out=rest["held_out"] and HeldOut(**rest["held_out"]),
        sampling=pd.read_parquet(folder / EXACT / _SAMPLING) if rest.get("has_sampling") else None,
        finished=rest.get("finished"),
    )


def _as_lists(table: pd.DataFrame) -> list[tuple[Any, list[Any]]]:
    """Not a JSON object, as a map's columns are named by numbers."""
    return [(name, cells.tolist()) for name, cells in table.items()]


def _as_table(columns: list[tuple[Any, list[Any]]]) -> pd.DataFrame:
    return pd.DataFrame(dict(columns))
