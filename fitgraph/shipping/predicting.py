"""Predictions for a new table, which is read the way that the training table was."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.errors import InputError, listing
from ..core.findings import Finding
from ..model.columns import as_keys
from ..model.estimator import Model
from ..model.frames import match_columns
from ..model.schema import Column
from ..settings.definition import Settings
from ..tables.kinds import ColumnReader, Reading
from ..tables.read import Table, is_part_of_data, read_table
from ..tables.spreadsheet import guard_findings, write_csv

_WRITERS = (".csv", ".tsv", ".parquet", ".jsonl")


def predict_file(model: Model, settings: Settings) -> tuple[pd.DataFrame, list[Finding]]:
    """A row for each row of the data, in its order."""
    schema, id_column = model.schema_, model.recipe["id"]
    table = _read(model, settings)
    found = match_columns([*schema.names, *filter(None, [id_column])], table.frame.columns)
    if missing := [name for name in schema.names if name not in found]:
        raise InputError(f"The model needs {listing(missing)}, which {table.source} lacks.")
    reader = ColumnReader(table, settings)
    readings = [_reading(reader, found[column.name], column) for column in schema.columns]
    cells = [table.frame[found[name]] for name in schema.names]
    # Not model.table_of, which the copy of the code in an earlier release's model lacks.
    predictions = Model.table_of(model, schema.assemble([reading.values for reading in readings], cells))
    if id_column in found:
        predictions.insert(0, id_column, as_keys(table.frame[found[id_column]]), allow_duplicates=True)
    return predictions, [*table.findings, *(finding for reading in readings for finding in reading.findings)]


def _read(model: Model, settings: Settings) -> Table:
    names, offered = model.schema_.names, model.recipe["offered"]
    keys = list(filter(None, [model.recipe["id"]]))
    table = read_table(settings, names, keys=keys)
    if all(map(str.isdecimal, offered)) and table.separator and not match_columns(names, table.frame.columns):
        # A few rows of words do not show that the first is no header.
        table = read_table(settings.model_copy(update={"header": settings.header or False}), names, keys=keys)
    return table if table.has_header else _by_position(table, offered)


def _reading(reader: ColumnReader, name: str, column: Column) -> Reading:
    """Numbers and dates are read as this file spells them, and the rest as the model knows it."""
    if column.kind in ("category", "text"):
        reading = Reading(column, column.read(reader.table.frame[name]))
        if column.kind == "category" and (unseen := np.count_nonzero(reading.values < 0)):
            message = f"{unseen:,} row(s) have a {column.name!r} that is new to the model."
            return replace(reading, findings=[Finding("unseen_levels", message)])
        return reading
    reading = reader.read(name, column.kind, known=column)
    if reading.findings and np.isnan(reading.values).all():
        raise InputError(f"Column {column.name!r} of {reader.table.source} holds no {column.kind} at all.")
    return reading


def _by_position(table: Table, offered: list[str]) -> Table:
    """A file with no header has the columns of a training file that had none, with the target's or without it."""
    width = table.frame.shape[1]
    if not all(map(str.isdecimal, offered)):
        raise InputError(f"The first row of {table.source} holds no names, and the model needs {listing(offered)}.")
    if width not in (len(offered), len(offered) + 1):
        raise InputError(f"{table.source} has {width} columns and no header, where the model expects {len(offered)}.")
    return replace(table, frame=table.frame.set_axis(offered, axis=1)) if width == len(offered) else table


def check_output(path: Path, data: str | None) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"--out must end in one of {listing(_WRITERS)}.")
    if path.is_dir() or is_part_of_data(path, data):
        raise InputError(f"--out {path} is a folder or the data itself; choose another file.")


def write_predictions(predictions: pd.DataFrame, path: Path) -> list[Finding]:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Always the same name, so that the next attempt takes over what a kill leaves.
    draft, suffix = path.with_name(f".{path.name}.fitgraph-draft"), path.suffix.lower()
    try:
        if suffix == ".parquet":
            predictions.to_parquet(draft)
        elif suffix == ".jsonl":
            predictions.to_json(draft, orient="records", lines=True, double_precision=15, date_format="iso")
        else:
            write_csv(predictions, draft, "\t" if suffix == ".tsv" else ",")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if suffix in (".parquet", ".jsonl"):
        return []
    return guard_findings([cells for _, cells in predictions.items()], path.name, "A .parquet or .jsonl file is exact")
