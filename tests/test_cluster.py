"""A real Dask cluster, whose scheduler has neither fitgraph nor the user's code."""

import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import pytest
from generated import plan_of, select, table
from processes import BIN, free_port, running, same_numbers, wait_until

from fitgraph.core.errors import ServiceError
from fitgraph.search.nested import nested_search
from fitgraph.search.session import open_session

pytestmark = pytest.mark.servers

MINE = """
from sklearn.linear_model import Ridge

class Mine(Ridge):
    pass
"""


class Dask:
    def __init__(self, stack, folder):
        from distributed import Client

        self.stack, self.folder, self.address = stack, folder, f"tcp://127.0.0.1:{(port := free_port())}"
        (folder / "mine.py").write_text(MINE)
        self.start("scheduler", "--port", port)
        self.workers = [self.worker(), self.worker()]
        self.client = stack.enter_context(Client(self.address, timeout=60, set_as_default=False))
        self.client.wait_for_workers(2, timeout=60)

    def start(self, *arguments, **variables):
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        env = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ACTIVE_MEMORY_MANAGER__INTERVAL": "0.2s", **variables}
        command = [BIN / "dask", *arguments, *loopback]
        return self.stack.enter_context(running(command, env=env, cwd=self.folder.parent, stderr=subprocess.DEVNULL))

    def worker(self):
        return self.start("worker", self.address, "--nthreads", "1", "--no-nanny", PYTHONPATH=str(self.folder))

    def jobs_done(self):
        return self.client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.fixture
def dask(tmp_path):
    with ExitStack() as stack:
        yield Dask(stack, tmp_path)


def test_the_command_gives_the_local_result_with_the_users_own_code(home, dask):
    families = "{mine: {estimator: mine.Mine, alpha: [1, 10]}, tree: {}, boosting: {}}"
    command = ["t.csv", "--target", "y", "--families", families, "--trials", "2"]
    assert same_numbers(home.run(*command, "--dask", dask.address), home.run(*command))
    assert min(dask.jobs_done().values()) > 20
    assert not any(dask.client.run(lambda: bool({"mlflow", "prefect"} & set(sys.modules))).values())
    assert not dask.client.run_on_scheduler(lambda: {"fitgraph", "mine"} & set(sys.modules))


def test_the_result_is_the_local_one_although_every_first_worker_dies(dask):
    frame, settings = table("binary", 1500), {"families": ["logistic", "tree", "boosting"], "trials": 4}
    local = select(frame, **settings, diagnose=True).to_dict()

    def kill_one_after_the_other():
        wait_until(lambda: sum(dask.jobs_done().values()) > 50, pause=0.02)
        dask.workers[0].kill()
        time.sleep(0.5)
        dask.workers[1].kill()
        dask.worker()

    (killer := threading.Thread(target=kill_one_after_the_other)).start()
    assert select(frame, **settings, diagnose=True, dask=dask.address).to_dict() == local
    killer.join()
    (by_the_new_worker,) = dask.jobs_done().values()
    assert by_the_new_worker > 20


def test_each_worker_keeps_the_table_and_forgets_its_finished_fits(dask):
    def open_fits(dask_worker):
        return [len(held.workspace._fits) for held in dask_worker.data.values() if hasattr(held, "workspace")]

    with open_session(plan_of(table(), families=["boosting"], trials=3, dask=dask.address)) as session:
        nested_search(session)
        time.sleep(2)  # many rounds of the memory manager
        held = dask.client.run(open_fits)
    assert sorted(held.values()) == [[0], [0]]


def test_a_worker_without_the_users_code_is_named_as_the_cause(dask, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/only_here.py").write_text(MINE)
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    with pytest.raises(ServiceError, match=r"worker lacks .*only_here"):
        select(table(), families={"mine": {"estimator": "only_here.Mine"}}, dask=dask.address)
