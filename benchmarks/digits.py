"""The USPS digits: how many of the 2,007 test digits are right."""

import fitgraph

from .common import datasets, header, row, timed

RUNS = {
    "a 256-20-10 network": {"families": {"mlp": {"width": 20, "layers": 1}}, "nested": False},
    "the default selection, in five minutes": {"time_limit": 300},
}


def main():
    if folder := datasets():
        header("run", "chosen", "right", "seconds")
        for title, settings in RUNS.items():
            path, given = folder / "textbook/usps_zip.csv.gz", {"split_column": "split", **settings}
            seconds, record = timed(lambda path=path, given=given: fitgraph.select(path, "digit", **given).to_dict())
            right = round(record["metrics"]["accuracy"]["test"]["estimate"] * record["rows"]["test"])
            row(title, record["selected"]["family"], right, round(seconds))
