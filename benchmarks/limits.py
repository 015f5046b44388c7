"""Whether `time_limit` is kept, and what a second core gains."""

import time

import fitgraph

from .common import generated, header, row, timed

# rows, columns, whether the target is a class, seconds
LIMITED = [
    (300, 10, False, 3),
    (300, 2000, True, 10),
    (5000, 30, True, 10),
    (50_000, 20, False, 20),
    (1_000_000, 50, True, 45),
]


def main():
    header("table", "limit, s", "took, s", "trials in each study", "chosen")
    for rows, columns, classes, limit in LIMITED:
        frame = generated(rows, columns, classes, seed=1)
        seconds, result = timed(lambda frame=frame, limit=limit: fitgraph.select(frame, "y", time_limit=limit))
        counts = result.trials.groupby("study")["trial"].nunique()
        span = f"{counts.min()} to {counts.max()}"
        row(f"{rows:,} × {columns:,}", limit, seconds, span, result.to_dict()["selected"]["family"])

    header("default selection", "one core, s", "two cores, s", "ratio", "cores kept busy by each")
    for rows in (1000, 10_000):
        frame, seconds, busy = generated(rows, 10, seed=1), [], []
        for jobs in (1, 2):
            began = time.process_time()
            seconds.append(timed(lambda frame=frame, jobs=jobs: fitgraph.select(frame, "y", jobs=jobs))[0])
            busy.append(f"{(time.process_time() - began) / seconds[-1]:.2f}")
        row(f"{rows:,} × 10", *seconds, seconds[0] / seconds[1], ", ".join(busy))
