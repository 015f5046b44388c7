"""The processes that take fits which hold the interpreter's lock."""

import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest
from generated import select, table
from processes import wait_until

from fitgraph.fitting import runners
from fitgraph.fitting.helpers import Helper

pytestmark = pytest.mark.defaults

SEARCH = {"families": {"mlp": {"width": [4, 8], "layers": 1, "lambda": 0.1}, "ridge": {}}}


def helpers_of(process):
    return [child for child in process.children() if "helper_process.py" in str(child.cmdline())]


@pytest.fixture(scope="module")
def alone():
    return select(table(rows=100), **SEARCH, jobs=1)


@pytest.mark.parametrize("dies", [False, True])
def test_helpers_change_no_number_even_if_they_die_and_none_outlives_the_run(monkeypatch, alone, dies):
    start, ask, answers = Helper.__init__, Helper._ask, []

    def ready_at_once(helper, *args):
        start(helper, *args)
        wait_until(lambda: helper.is_ready, 120)

    def counted(helper, message):
        answers.append(answer := ask(helper, message))
        if dies and len(answers) == 5:
            helper._process.kill()
        return answer

    monkeypatch.setattr(runners, "_SECONDS_BEFORE_HELPERS", -1)
    monkeypatch.setattr(Helper, "__init__", ready_at_once)
    monkeypatch.setattr(Helper, "_ask", counted)
    helped = select(table(rows=100), **SEARCH, jobs=2)
    assert len(answers) == 5 if dies else len(answers) > 10
    assert helped.to_dict() == alone.to_dict() and not helpers_of(psutil.Process())
    pd.testing.assert_frame_equal(helped.trials, alone.trials, check_exact=True)


LONG_RUN = """
import fitgraph
network = {"width": 8, "layers": 1, "lambda": list(range(90)), "epochs": [300]}
fitgraph.select("example:diabetes", "progression", families={"mlp": network}, jobs=2)
"""


def test_a_helper_ends_when_its_run_is_killed():
    with subprocess.Popen([sys.executable, "-P", "-c", LONG_RUN]) as run:
        try:
            wait_until(lambda: helpers_of(psutil.Process(run.pid)), 120)
            (helper,) = helpers_of(psutil.Process(run.pid))
            time.sleep(2)
        finally:
            run.kill()

    def has_ended():
        try:
            return helper.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended, 30)
