"""Finds the row at which a table starts, and whether that row holds the columns' names."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.errors import counted
from ..model.dates import looks_like_date
from ..model.durations import is_duration
from ..model.labels import BLANKS, tidy
from ..model.numbers import readings

NO_HEADER = "The first row holds no names, so the columns are called 0, 1, 2 and so on; if it does, set header."
_POSITIONS_BY_CHANCE = 4  # a longer row of data is hardly ever the numbers from 0 or 1
_ROWS_FOR_A_RANGE = 20


@dataclass(frozen=True)
class Start:
    row: int
    is_header: bool

    @property
    def body(self) -> int:
        return self.row + self.is_header

    def notes(self, header: bool | None) -> list[str]:
        first = "header" if self.is_header else "table"
        skipped = [f"Skipped {counted(self.row, 'row')} above the {first}."] * (self.row > 0)
        return skipped + [NO_HEADER] * (header is None and not self.is_header)


def find_start(rows: list[list[str]], wanted: Sequence[str], header: bool | None) -> Start:
    """`header` is the user's setting."""
    # A wanted 3 may be a column's position, and then says nothing by turning up in a cell.
    width = max(map(len, rows), default=0)
    last = max(width, len(wanted))
    names = {tidy(name).casefold() for name in wanted if not (name.isdecimal() and int(name) <= last)}
    row = _first_full_row(rows, names)
    if header or (header is None and not _is_data(rows[row:], names)):
        return Start(row, True)
    while row and len(rows[row - 1]) == len(rows[row]) and any(map(is_measured, rows[row - 1])):
        row -= 1  # it has many blanks, but is no title
    return Start(row, False)


def _first_full_row(rows: list[list[str]], names: set[str]) -> int:
    """The first well-filled row that has one of the names, else the first well-filled row."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = max(filled[len(filled) // 2 :], default=0)
    full = [index for index, count in enumerate(filled) if count > usual / 2 or count == usual - 1 == 1]
    naming = (index for index in full if any(tidy(cell).casefold() in names for cell in rows[index]))
    return next(naming, full[0] if full else 0)


def is_measured(cell: str) -> bool:
    return bool(readings(text := tidy(cell))) or looks_like_date(text) or (":" in text and is_duration(text))


def _is_data(rows: list[list[str]], names: set[str]) -> bool:
    """Whether the first row is like those below it."""
    first = [tidy(cell) for cell in rows[0]] if rows else []
    columns = [(top, _filled_cells(rows[1:], place)) for place, top in enumerate(first)]
    if _are_positions(first) and not _could_be_counts(columns):
        return False
    numbered = [(top, below) for top, below in columns if is_measured(top)]
    for top, below in columns:
        # A wanted name may be one of its column's values too. It then takes usual numbers beside it to make it data.
        if top.casefold() in names and (top not in below or is_measured(top) or not _are_usual(numbered)):
            return False
        if top.lower() not in BLANKS and not is_measured(top) and 2 * sum(map(is_measured, below)) > len(below):
            return False
    alike = sum(is_measured(top) or top in below or top.lower() in BLANKS for top, below in columns)
    return 2 * alike >= len(first) > 0


def _filled_cells(rows: list[list[str]], place: int) -> list[str]:
    cells = (tidy(row[place]) for row in rows if place < len(row))
    return [cell for cell in cells if cell.lower() not in BLANKS]


def _are_positions(first: list[str]) -> bool:
    """Whether the cells number the columns, as pandas does where it has no names."""
    positions = [str(number) for number in range(len(first) + 1)]
    return len(first) > 1 and sorted(first) in map(sorted, (positions[:-1], positions[1:], ["", *positions[:-2]]))


def _could_be_counts(columns: list[tuple[str, list[str]]]) -> bool:
    """Whether a row such as 1, 2 may be data by chance."""
    are_whole = all(cell.isdecimal() for _, below in columns for cell in below)
    is_short = len(columns[0][1]) < _ROWS_FOR_A_RANGE
    return len(columns) <= _POSITIONS_BY_CHANCE and are_whole and (is_short or _are_usual(columns))


def _are_usual(columns: list[tuple[str, list[str]]]) -> bool:
    """Whether there are numbers on top, each no further from those below it than they lie apart."""
    for top, below in columns:
        numbers = [min(found.values()) for cell in below if (found := readings(cell))]
        if numbers and (found := readings(top)):
            low, high = min(numbers), max(numbers)
            if not any(2 * low - high <= number <= 2 * high - low for number in found.values()):
                return False
    return bool(columns)
