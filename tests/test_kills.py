"""SIGINT and SIGKILL at random moments of a real run."""

import signal
import subprocess
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
from generated import table
from processes import Home, same_numbers, wait_until

pytestmark = pytest.mark.kills

SEARCH = ["t.csv", "--target", "y", "--name", "n", "--families", "ridge,svm,boosting", "--trials", "3", "--no-diagnose"]
MOMENTS = 20


def fresh_home(folder, like=None):
    folder.mkdir()
    table(rows=600).to_csv(folder / "t.csv", index=False)
    return Home(folder, like)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The result, and how long it takes in a new home and in a used one."""
    home, seconds = fresh_home(tmp_path_factory.mktemp("unbroken") / "run"), []
    for name in ("first", "n"):
        began = time.monotonic()
        record = home.run(*SEARCH, "--name", name)
        seconds.append(time.monotonic() - began)
    return record, seconds


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["SIGINT", "SIGKILL"])
@pytest.mark.parametrize("moment", range(MOMENTS))
def test_after_a_signal_at_any_moment_the_same_command_gives_the_same_result(
    tmp_path, used_home, unbroken, number, moment
):
    (record, seconds), is_first_run = unbroken, moment % 2 == 0
    home = fresh_home(tmp_path / "run", None if is_first_run else used_home.path)
    share = (moment + np.random.default_rng([number, moment]).random()) / MOMENTS
    with home.start("run", *SEARCH, "--out", "out", stderr=subprocess.PIPE, text=True) as process:
        time.sleep(0.5 + 0.9 * share * seconds[0 if is_first_run else 1])
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
        assert "Traceback" not in process.communicate(timeout=60)[1]
        wait_until(lambda: not home.processes(), 10)
    assert list(home.temporary.glob("*/")) == []

    resumed = home.run(*SEARCH)
    assert same_numbers(resumed, record)
    trials = [trial for trial in home.runs("n/trials") if trial.data.tags["fitgraph.run_id"] == resumed["run_id"]]
    assert len(trials) == record["trials"] and {trial.info.status for trial in trials} == {"FINISHED"}
    assert "RUNNING" not in [run.info.status for run in home.runs("n")]
    assert "champion" in home.client.get_registered_model("n").aliases
    assert [*home.path.glob("scratch/*"), *home.path.glob("checkpoints/*/"), *home.folder.glob("out/.*/")] == []
