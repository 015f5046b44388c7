"""Upkeep of an MLflow store in a SQLite file, for which MLflow has no call."""

from collections.abc import Collection
from pathlib import Path

from . import sqlite_files
from .environment import home
from .sqlite_files import has_rows, opened, quoted, tables

_REMEDY = "restore it from a backup, or move it away to start afresh"
_FILLED_BY_MIGRATIONS = ("alembic_version", "workspaces")
_LOCATIONS = {
    "experiments": ("artifact_location",),
    "runs": ("artifact_uri",),
    "logged_models": ("artifact_location",),
    "model_versions": ("source", "storage_location"),
}


def artifact_root() -> str:
    return (home() / "artifacts").as_uri()


def discard_if_unfinished(path: Path) -> None:
    """MLflow cannot go on with a store whose making was interrupted. Such a store holds nothing yet."""
    if not path.is_file():
        return
    with opened(path, _REMEDY) as database:
        if has_rows(database, "experiments") or "experiments" not in (names := tables(database)):
            return
        if any(has_rows(database, name) for name in names if name not in _FILLED_BY_MIGRATIONS):
            return
    sqlite_files.delete(path)


def follow_the_home(path: Path) -> None:
    """MLflow stores absolute paths, which still point to the old place once the home is moved or copied."""
    ours = (
        "select distinct artifact_location from experiments join experiment_tags using (experiment_id) "
        "where key = 'mlflow.experimentKind' and artifact_location like 'file:%/artifacts' and artifact_location != ?"
    )
    with opened(path, _REMEDY) as database:
        for (old,) in database.execute(ours, [artifact_root()]).fetchall():
            for table, columns in _LOCATIONS.items():
                for column in columns:
                    database.execute(
                        f"update {table} set {column} = :new || substr({column}, length(:old) + 1) "
                        f"where substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                        {"old": old, "new": artifact_root()},
                    )


def erase_runs(path: Path, run_ids: Collection[str]) -> None:
    """For good. `mlflow gc` would also erase everything else that was ever deleted, a ledger included."""
    with opened(path, _REMEDY) as database:
        database.execute("create temp table erased (run_uuid text primary key)")
        database.executemany("insert into erased values (?)", ([run_id] for run_id in run_ids))
        for table in tables(database):
            if database.execute("select 1 from pragma_table_info(?) where name = 'run_uuid'", [table]).fetchone():
                database.execute(f"delete from {quoted(table)} where run_uuid in erased")
        database.execute("delete from inputs where source_id in erased or destination_id in erased")
        database.commit()
        database.execute("vacuum")
