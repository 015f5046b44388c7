"""Predictions for a new table, which is read the way that the training table was."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import InputError, counted, listing
from ..core.findings import Finding
from ..model.columns import as_keys
from ..model.estimator import Model
from ..model.frames import match_columns
from ..model.labels import BLANKS, distinct, label_key
from ..model.schema import Column, Inputs
from ..settings.definition import Settings
from ..tables.kinds import ColumnReader, Reading
from ..tables.read import Table, is_part_of_data, read_table
from ..tables.spreadsheet import guard_findings, write_csv
from .profiling import moved_columns

_WRITERS = (".csv", ".tsv", ".parquet", ".jsonl")
_ROWS_FOR_A_BLANK_COLUMN = 100  # in fewer, a column may be wholly blank by chance


@dataclass(frozen=True)
class NewRows:
    table: Table
    inputs: Inputs
    findings: list[Finding]

    def find(self, name: str | None) -> str | None:
        """A column's name in this table, if it is there."""
        return match_columns([name], self.table.frame.columns).get(name) if name else None


def predict_file(model: Model, settings: Settings, level: float | None = None) -> tuple[pd.DataFrame, list[Finding]]:
    """A row for each row of the data, in its order."""
    rows = read_rows(model, open_table(model, settings), settings)
    # Not model.table_of, which the copy of the code in an earlier release's model lacks.
    predictions = Model.table_of(model, rows.inputs, level)
    if found := rows.find(id_column := model.recipe["id"]):
        predictions.insert(0, id_column, as_keys(rows.table.frame[found]), allow_duplicates=True)
    return predictions, [*rows.findings, *moved_columns(model, rows.inputs)[1]]


def open_table(model: Model, settings: Settings, frame: Any = None, keys: Sequence[str] = ()) -> Table:
    """That of the settings, or `frame`. Like the id, the columns `keys` keep every digit."""
    names, offered = model.schema_.names, model.recipe["offered"]
    keys = list(filter(None, [model.recipe["id"], *keys]))
    table = read_table(settings, names, frame, keys)
    if all(map(str.isdecimal, offered)) and table.separator and not match_columns(names, table.frame.columns):
        # A few rows of words do not show that the first is no header.
        table = read_table(settings.model_copy(update={"header": settings.header or False}), names, keys=keys)
    return table if table.has_header else _by_position(table, offered)


def read_rows(model: Model, table: Table, settings: Settings) -> NewRows:
    schema, profile = model.schema_, getattr(model, "profile_", None)
    found = match_columns(schema.names, table.frame.columns)
    if missing := [name for name in schema.names if name not in found]:
        raise InputError(f"The model needs {listing(missing)}, which {table.source} lacks.")
    cells = [table.frame[found[name]] for name in schema.names]
    if profile and len(table.frame) >= _ROWS_FOR_A_BLANK_COLUMN:
        filled = ((column, own) for column, own in zip(schema.columns, cells) if column.name in profile.filled)
        if empty := [column.name for column, own in filled if _is_wholly_blank(column, own)]:
            raise InputError(f"The model needs {listing(empty)}, which {table.source} leaves blank in every row.")
    reader = ColumnReader(table, settings)
    readings = [_reading(reader, found[column.name], column) for column in schema.columns]
    findings = [*table.findings, *(finding for reading in readings for finding in reading.findings)]
    return NewRows(table, schema.assemble([reading.values for reading in readings], cells), findings)


def _is_wholly_blank(column: Column, cells: pd.Series) -> bool:
    def is_blank(cell: Any) -> bool:
        """A word such as None is a value where the model knows it as one."""
        key = "" if pd.isna(cell) is True else label_key(cell)
        return not key or (key.lower() in BLANKS and key not in column.levels)

    return is_blank(cells.iloc[0]) and all(map(is_blank, distinct(cells)[1]))


def _reading(reader: ColumnReader, name: str, column: Column) -> Reading:
    """Numbers and dates are read as this file spells them, and the rest as the model knows it."""
    if column.kind in ("category", "text"):
        reading = Reading(column, column.read(reader.table.frame[name]))
        if column.kind == "category" and (unseen := np.count_nonzero(reading.values < 0)):
            message = f"{counted(unseen, 'row', 'has', 'have')} a {column.name!r} that is new to the model."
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
