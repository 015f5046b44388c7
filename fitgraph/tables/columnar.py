"""Parquet and Feather files, and folders of Parquet."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as arrow

from ..core import limits
from ..core.errors import InputError
from ..model.columns import from_arrow

# Their folders keep the files of deleted and replaced rows, which only their logs tell apart.
_LOGS = {"Delta": "_delta_log", "Iceberg": "metadata/*.metadata.json", "Hudi": ".hoodie"}


def read_file(file: Any, is_feather: bool) -> pd.DataFrame:
    stored = (arrow.IpcFileFormat() if is_feather else arrow.ParquetFileFormat()).make_fragment(file)
    limits.refuse_shape(stored.count_rows(), len(stored.physical_schema))  # a small file can stand for a vast table
    return from_arrow(stored.to_table())


def read_folder(folder: Path) -> pd.DataFrame:
    """All the files' columns, and those in folder names such as year=2024."""
    _refuse_a_logged_table(folder)
    found = arrow.dataset(folder, format="parquet")
    in_names = (name.partition("=") for file in found.files for name in Path(file).relative_to(folder).parts[:-1])
    named = list(dict.fromkeys(key for key, mark, _ in in_names if mark))
    in_files = _united([part.physical_schema for part in found.get_fragments()])
    keys = [key for key in named if key not in in_files.names]
    # As text, like a CSV file's cells, since Arrow would make 00501 into 501.
    partitions = pa.schema([(key, pa.string()) for key in keys])
    schema, partitioning = pa.unify_schemas([in_files, partitions]), arrow.partitioning(partitions, flavor="hive")
    united = arrow.dataset(folder, schema, "parquet", partitioning=partitioning)
    limits.refuse_shape(united.count_rows(), len(united.schema))
    frame = from_arrow(united.to_table())
    whole = [key for key in keys if frame[key].dropna().str.fullmatch(r"0|-?[1-9]\d{0,17}").all()]
    return frame.astype(dict.fromkeys(whole, "Int64"))


def _united(schemas: list[pa.Schema]) -> pa.Schema:
    """A column that is a category in only some of the files has its plain type."""
    plain = {column.name for schema in schemas for column in schema if not pa.types.is_dictionary(column.type)}

    def decoded(column: pa.Field) -> pa.Field:
        is_mixed = column.name in plain and pa.types.is_dictionary(column.type)
        return column.with_type(column.type.value_type) if is_mixed else column

    alike = [pa.schema(map(decoded, schema), schema.metadata) for schema in schemas]
    return pa.unify_schemas(alike, promote_options="permissive")


def _refuse_a_logged_table(folder: Path) -> None:
    inner = folder.resolve()
    while "=" in inner.name or inner.name == "data":  # one partition of such a table is no better
        inner = inner.parent
    for kind, log in _LOGS.items():
        if any(inner.glob(log)) or any(folder.rglob(log)):
            raise InputError(
                f"{folder.name} is a {kind} table, whose files may hold deleted rows; export it to plain Parquet, "
                "or pass it as a DataFrame."
            )
