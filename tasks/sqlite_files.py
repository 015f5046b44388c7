"""The SQLite files in which MLflow and Prefect keep their state."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..core.errors import ServiceError

_BUSY_SECONDS = 60


@contextmanager
def opened(path: Path, remedy: str) -> Iterator[sqlite3.Connection]:
    """One transaction. `remedy` says what to do if the file is damaged."""
    try:
        with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as database, database:
            yield database
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise ServiceError(f"{path} is damaged; {remedy}.") from None
        raise ServiceError(f"{path} cannot be used ({error}).") from None


def tables(database: sqlite3.Connection) -> list[str]:
    return [name for (name,) in database.execute("select name from sqlite_master where type = 'table'")]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def has_rows(database: sqlite3.Connection, table: str) -> bool:
    return table in tables(database) and bool(database.execute(f"select 1 from {quoted(table)} limit 1").fetchone())


def delete(path: Path) -> None:
    # The journals go first: one that outlived its database would be played into the next.
    for ending in ("-journal", "-wal", "-shm", ""):
        path.with_name(path.name + ending).unlink(missing_ok=True)
