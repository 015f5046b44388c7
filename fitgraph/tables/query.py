"""Runs a query on a database that is opened read-only."""

from pathlib import Path
from typing import Any

import pandas as pd
import sqlalchemy
from sqlparse import lexer, tokens

from ..core import limits
from ..core.errors import InputError, UnreachableError
from ..settings.passwords import expand, scrub, without_secrets

# The first statement of the transaction, for the databases that have such a mode.
_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    "postgresql": "SET TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
}
_CHANGING = (tokens.Keyword.DML, tokens.Keyword.DDL, tokens.Keyword.DCL)
_ALSO_CHANGING = ("ATTACH", "VACUUM", "COPY", "END", "BEGIN", "ABORT")  # they write files, or end the transaction


def run_query(url: str, query: str | None) -> pd.DataFrame:
    if not query:
        raise InputError("data is a URL, so query must give the SQL to run.")
    # A backslash escapes a quote in some dialects and not in others.
    if (word := _first_change(query)) and _first_change(query.replace("\\", "")):
        raise InputError(f"query may only read, and {word} could change the database; use a SELECT.")
    connection = None
    try:
        address = _read_only(sqlalchemy.make_url(expand(url)))
        # Closing without a commit also rolls back what a database with no read-only mode has written.
        with sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool).connect() as connection:
            if statement := _READ_ONLY.get(address.get_backend_name()):
                connection.exec_driver_sql(statement)
            rows = connection.exec_driver_sql(query, execution_options={"no_parameters": True})
            return _fetched(rows)
    except InputError:
        raise
    except Exception as error:  # drivers raise whatever they like, and may quote the URL
        cause = scrub(str(getattr(error, "orig", error)), url).strip().split("\n")[0]
        is_unreachable = connection is None and isinstance(error, sqlalchemy.exc.OperationalError)
    kind = UnreachableError if is_unreachable else InputError
    raise kind(f"Cannot query {without_secrets(url)}: {cause.rstrip('.')}.")


def _fetched(result: sqlalchemy.CursorResult[Any]) -> pd.DataFrame:
    names = list(result.keys())
    most = min(limits.ROWS, limits.CELLS // max(1, len(names)))
    if len(rows := result.fetchmany(most + 1)) > most:
        raise InputError(f"The query's rows are past the limit of {most:,}; take a sample.")
    # As objects, since pandas would round long keys and decimals through floats.
    return pd.DataFrame([tuple(row) for row in rows], columns=names, dtype=object)


def _first_change(query: str) -> str | None:
    """Some databases commit a change of schema by themselves, so it must never be sent."""
    starts_statement = True
    for kind, text in lexer.tokenize(query.replace("\ufeff", "")):
        if kind in tokens.Whitespace or kind in tokens.Comment:
            continue
        word = text.upper()
        if starts_statement and word != "SELECT" and (kind in _CHANGING or word in _ALSO_CHANGING):
            return str(word)
        starts_statement = text == ";"
    return None


def _read_only(address: sqlalchemy.URL) -> sqlalchemy.URL:
    if address.get_backend_name() != "sqlite" or not (file := address.database):
        return address
    if not file.startswith("file:"):
        if not Path(file).is_file():
            raise FileNotFoundError("there is no such database file")
        address = address.set(database=Path(file).resolve().as_uri())
    return address.update_query_dict({"mode": "ro", "uri": "true"})
