"""Schedules, kills, outages and clusters, with real processes."""

import getpass
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sqlalchemy
from generated import select, table
from processes import (
    BIN,
    QUICK,
    ROOT,
    Home,
    answers,
    blocks,
    free_port,
    mlflow_server,
    running,
    same_numbers,
    wait_until,
)

from fitgraph import InputError

pytestmark = pytest.mark.servers


def test_a_schedule_fires_skips_picks_up_rows_outlives_a_failure_and_never_overlaps(home):
    def change(sql):
        with sqlite3.connect(home.folder / "shop.db") as database:
            database.execute(sql)

    def outcomes():
        return [run.data.tags["fitgraph.outcome"] for run in home.runs("nightly") if run.info.status != "RUNNING"]

    with sqlite3.connect(home.folder / "shop.db") as database:
        table(rows=600).assign(night=[1, 2] * 300).to_sql("everything", database, index=False)
    change("create table sales as select * from everything where night = 1")
    (home.folder / "nightly.yaml").write_text(
        "name: nightly\ndata: sqlite:///shop.db\nquery: select * from sales\ntarget: y\ndrop: night\n"
        "families: [ridge]\ndiagnose: false\nschedule: {interval: 5}\n"
    )
    with home.start("schedule", "nightly.yaml") as process:
        assert wait_until(lambda: len(seen := outcomes()) > 1 and seen, 240)[:2] == ["promoted", "skipped"]
        change("alter table sales rename to hidden")
        wait_until(lambda: "failed" in outcomes(), 120)
        change("insert into hidden select * from everything where night = 2")
        change("alter table hidden rename to sales")
        wait_until(lambda: outcomes().count("promoted") == 2, 120)
        process.send_signal(signal.SIGTERM)
        process.wait(90)
        wait_until(lambda: not home.processes(), 20)
    runs = home.runs("nightly")
    failed = next(run for run in runs if run.data.tags["fitgraph.outcome"] == "failed")
    assert failed.info.status == "FAILED" and "no such table" in failed.data.tags["fitgraph.error"]
    assert all(earlier.info.end_time <= later.info.start_time for earlier, later in zip(runs, runs[1:]))  # noqa: RUF007
    assert "FAILED" in home.flow_states() and "RUNNING" not in [run.info.status for run in runs]
    assert [run.data.metrics["rows_test"] for run in runs if "rows_test" in run.data.metrics] == [60, 120]


COUNTED = """
import time
from sklearn.linear_model import Ridge

class Counted(Ridge):
    def fit(self, X, y):
        time.sleep(0.004)
        with open("fits", "a") as file:
            file.write(".")
        return super().fit(X, y)
"""


def test_after_sigkill_the_same_command_repeats_little_work_and_logs_nothing_twice(home):
    (home.folder / "counted.py").write_text(COUNTED)
    families = f"{{mine: {{estimator: counted.Counted, alpha: {list(range(1, 41))}}}}}"
    fits = home.folder / "fits"

    def command(name):
        return "t.csv", "--target", "y", "--families", families, "--no-diagnose", "--jobs", "2", "--name", name

    with home.start("run", *command("unbroken"), "--out", "out", stdout=subprocess.DEVNULL) as process:
        wait_until(fits.exists, pause=0.02)
        began = time.monotonic()
        assert process.wait() == 0
    working, needed = time.monotonic() - began, fits.stat().st_size
    unbroken = json.loads((home.folder / "out/result.json").read_text())
    # One moment in each quarter of the work, from the first fit to the last of the logging.
    for number, moment in enumerate((np.arange(4) + np.random.default_rng(0).random(4)) * working * 0.21):
        fits.unlink()
        with home.start("run", *command(name := f"killed{number}"), "--out", "out") as process:
            wait_until(fits.exists, pause=0.02)
            time.sleep(moment)
            process.kill()
            process.wait()
            wait_until(lambda: not home.processes(), 10)
        if [run.info.status for run in home.runs(name)] == ["FINISHED"]:
            continue  # a quick machine got to the end first
        assert same_numbers(home.run(*command(name)), unbroken)
        assert fits.stat().st_size <= 1.1 * needed
        trials = home.runs(f"{name}/trials")
        assert Counter(Counter(trial.info.run_name for trial in trials).values()) == {1: unbroken["trials"]}
        assert {run.info.status for run in [*trials, *home.runs(name)]} == {"FINISHED"} and len(home.runs(name)) == 1
    assert "RUNNING" not in home.flow_states() and home.flow_states().count("CRASHED") >= 2
    assert not list((home.path / "checkpoints").glob("*/"))


def test_changed_data_reuses_no_stale_work(home):
    (home.folder / "counted.py").write_text(COUNTED)
    command = [
        "t.csv",
        "--target",
        "y",
        "--families",
        f"{{m: {{estimator: counted.Counted, alpha: {list(range(20))}}}}}",
    ]
    with home.start("run", *command) as process:
        wait_until(lambda: (home.folder / "fits").exists() and (home.folder / "fits").stat().st_size > 100, pause=0.02)
        process.kill()
    table().assign(y=lambda frame: frame["y"] * 100).to_csv(home.folder / "t.csv", index=False)
    assert home.run(*command)["inner_best"] > 50
    assert [run.info.status for run in home.runs("t-y")] == ["KILLED", "FINISHED"]


def test_four_first_runs_in_an_empty_home(tmp_path):
    table().to_csv(tmp_path / "t.csv", index=False)
    home = Home(tmp_path)
    with ExitStack() as stack:
        names = [[], [], ["--name", "n"], ["--name", "n"]]
        started = [stack.enter_context(home.start("run", "t.csv", "--target", "y", *QUICK, *name)) for name in names]
        assert [process.wait(400) for process in started] == [0] * 4
    assert [run.info.status for name in ("t-y", "n") for run in home.runs(name)] == ["FINISHED"] * 4


def test_a_better_model_is_promoted_a_spoiled_one_is_not_and_a_pin_holds(home):
    frame = table(rows=1500, noise=0.3).assign(key=range(1500))

    def night(rows, families):
        rows.to_csv(home.folder / "t.csv", index=False)
        record = home.run(
            "t.csv", "--target", "y", "--id", "key", "--name", "m", "--families", families, "--no-diagnose"
        )
        return record["champion"]["outcome"], int(home.client.get_registered_model("m").aliases["champion"])

    assert night(frame[:1000], "{tree: {depth: 2}}") == ("promoted", 1)
    assert night(frame[:1000], "ridge") == ("promoted", 2)
    home.call("promote", "m", "1", "--pin")
    assert night(frame, "ridge") == ("kept", 1)
    home.call("promote", "m", "2")
    development = pd.read_csv(home.folder / "out/predictions.csv").query("part == 'development'")["row"]
    assert night(frame.assign(y=frame["y"].mask(frame.index.isin(development), frame["y"] * 0.5)), "ridge") == (
        "kept",
        2,
    )
    changed = ["t.csv", "--target", "y", "--id", "key", "--name", "m", "--test-size", "0.3", *QUICK]
    assert "--renew-test" in home.call("run", *changed, status=2).stderr
    assert home.run(*changed, "--renew-test")["test"]["looks"] == 1
    assert "no version" in home.call("promote", "m", "99", status=2).stderr


@pytest.fixture(scope="module")
def postgres():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path(shutil.which("initdb") or "").parent)
    port, user = free_port(), "postgres" if os.geteuid() == 0 else getpass.getuser()
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, user)
        (password := Path(folder, "password")).write_text("s3cret-word")
        as_user = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        subprocess.run(
            [programs / "initdb", "data", "-U", "team", "-A", "scram-sha-256", "--pwfile", password],
            check=True,
            **as_user,
        )
        with running([programs / "postgres", "-D", "data", "-p", port, "-h", "127.0.0.1", "-k", folder], **as_user):
            wait_until(
                lambda: subprocess.call([programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]) == 0
            )
            yield f"postgresql+psycopg://team:s3cret-word@127.0.0.1:{port}/postgres"


def test_the_flow_survives_a_restart_of_mlflow_on_postgresql(home, postgres):
    home.env["MLFLOW_TRACKING_URI"] = f"http://127.0.0.1:{(port := free_port())}"
    command = ["run", "t.csv", "--target", "y", "--families", "ridge,lasso,tree", "--name", "team", "--out", "out"]
    with ExitStack() as stack:
        with mlflow_server(postgres, home.folder, port):
            process = stack.enter_context(home.start(*command))
            wait_until(lambda: len(home.runs("team/trials")) > 5, pause=0.05)
        assert process.poll() is None
        with mlflow_server(postgres, home.folder, port):
            assert process.wait(300) == 0
            record, trials = json.loads((home.folder / "out/result.json").read_text()), home.runs("team/trials")
            assert len({trial.info.run_name for trial in trials}) == len(trials) == record["trials"]
            assert {run.info.status for run in [*trials, *home.runs("team")]} == {"FINISHED"}

            # Another machine shares the ledger and the champion through the server alone.
            (folder := home.folder / "other").mkdir()
            other = Home(folder, like=home.path, MLFLOW_TRACKING_URI=home.env["MLFLOW_TRACKING_URI"])
            other.run(home.folder / "t.csv", "--target", "y", "--name", "team", "--seed", "7", *QUICK)
            parts = [pd.read_csv(place / "out/predictions.csv")["part"] for place in (home.folder, folder)]
            assert parts[0].equals(parts[1])
            other.call("predict", "models:/team@champion", home.folder / "t.csv", "--out", "p.csv")


FROM_PYTHON = """
import sys
from fitgraph.flows.select_model import select_model
select_model({sys.argv[2]: sys.argv[1], "query": "select * from sales", "target": "y", "families": ["ridge"]})
"""


def test_a_scheduled_run_waits_for_its_database_and_a_typed_one_does_not(home, postgres):
    server = sqlalchemy.create_engine(postgres, poolclass=sqlalchemy.NullPool, isolation_level="AUTOCOMMIT")
    late = postgres.removesuffix("postgres") + "late"
    assert "Cannot query" in home.python(FROM_PYTHON, late, "data").stderr
    with server.connect() as connection:
        connection.exec_driver_sql("create database early")
    early = sqlalchemy.create_engine(server.url.set(database="early"), poolclass=sqlalchemy.NullPool)
    table().to_sql("sales", early, index=False)
    scheduled = home.env | {"PREFECT__RUNTIME__DEPLOYMENT__ID": "nightly"}
    with running([sys.executable, "-c", FROM_PYTHON, late, "data"], env=scheduled, cwd=home.folder) as process:
        wait_until(lambda: home.query("prefect/prefect.db", "select id from log where message like '%Retry 1/3%'"))
        with server.connect() as connection:
            connection.exec_driver_sql("alter database early rename to late")
        assert process.wait(200) == 0
    assert [run.info.status for run in home.runs("query-y")] == ["FAILED", "FINISHED"]


def test_a_password_reaches_no_file_log_or_page(home, postgres):
    table().to_sql("sales", sqlalchemy.create_engine(postgres, poolclass=sqlalchemy.NullPool), index=False)
    query = ["--target", "y", *QUICK, "--out", "out", "--query"]
    calls = [
        home.call("run", postgres + "?sslpassword=s3cret-too", *query, "select * from sales"),
        home.call("run", postgres, *query, "select * from sales"),
        home.call("run", postgres, *query, "select * from nowhere", status=2),
        home.call("run", postgres.replace("s3cret-word", "wrong@s3cret-word"), *query, "select 1", status=2),
        home.python(FROM_PYTHON, postgres, "data"),
        home.python(FROM_PYTHON, postgres, "dta"),
    ]
    assert calls[-2].returncode == 0 and "Unknown setting 'dta'" in calls[-1].stderr
    assert all("s3cret" not in call.stdout + call.stderr for call in calls)
    assert home.files_with("s3cret") == []


@pytest.mark.parametrize(
    "query",
    [
        "with gone as (delete from stock returning *) select * from gone",
        "select * into copied from stock",
        "select nextval('numbers') as y",
        "commit; drop table stock",
        "end; truncate stock",
    ],
)
def test_a_query_changes_nothing_in_postgresql(postgres, query):
    engine = sqlalchemy.create_engine(postgres, poolclass=sqlalchemy.NullPool)
    table().to_sql("stock", engine, index=False, if_exists="replace")
    with engine.begin() as connection:
        connection.exec_driver_sql("create sequence if not exists numbers")
    with pytest.raises(InputError, match=r"read-only|may only read"):
        select(postgres, query=query)
    assert len(pd.read_sql("select * from stock", engine)) == 240


def test_a_shared_database_needs_a_server_for_its_files(home, postgres):
    home.env["MLFLOW_TRACKING_URI"] = postgres
    assert "mlflow server" in home.call("run", "t.csv", "--target", "y", "--name", "direct", status=2).stderr
    home.env["MLFLOW_TRACKING_URI"] = "databricks"
    assert "not supported" in home.call("run", "t.csv", "--target", "y", status=2).stderr


def test_a_full_disk_is_a_clear_error_and_damages_nothing(home):
    (small := home.folder / "small").mkdir()
    if subprocess.call(["mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", small], stderr=subprocess.DEVNULL):
        pytest.skip("needs the right to mount a small file system")
    try:
        home.run("t.csv", "--target", "y", *QUICK, out="small/out")
        before = {path: path.read_bytes() for path in small.rglob("*") if path.is_file()}
        (small / "filler").write_bytes(bytes(shutil.disk_usage(small).free - 50_000))
        assert (
            "disk is full"
            in home.call("run", "t.csv", "--target", "y", *QUICK, "--seed", "1", "--out", "small/out", status=1).stderr
        )
        (small / "filler").unlink()
        assert before == {path: path.read_bytes() for path in small.rglob("*") if path.is_file()}
    finally:
        subprocess.run(["umount", small], check=True)


def test_a_work_pool_runs_prefect_yaml_and_a_failure_calls_the_alert(home):
    alerts, port = [], free_port()

    class Pager(BaseHTTPRequestHandler):
        def do_POST(self):
            alerts.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(200)
            self.end_headers()

    pager = HTTPServer(("127.0.0.1", 0), Pager)
    threading.Thread(target=pager.serve_forever, daemon=True).start()
    home.env |= {
        "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
        "PREFECT_HOME": str(home.path / "prefect"),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "DO_NOT_TRACK": "1",
        "ALERT_URL": f"http://127.0.0.1:{pager.server_port}",
        "PATH": f"{BIN}:{home.env['PATH']}",
    }
    options = {"env": home.env, "cwd": home.folder}
    deployments = (ROOT / "prefect.yaml").read_text()
    assert "1e-4" in deployments
    (home.folder / "prefect.yaml").write_text(deployments)
    with running(["prefect", "server", "start", "--host", "127.0.0.1", "--port", port], **options):
        wait_until(lambda: answers(f"http://127.0.0.1:{port}/api/health"))
        subprocess.run([sys.executable, "-c", blocks("team", "python server")[0]], check=True, **options)
        with running(["prefect", "worker", "start", "--pool", "fitgraph", "--type", "process"], **options):
            wait_until(lambda: answers(f"http://127.0.0.1:{port}/api/work_pools/fitgraph"))
            for command in blocks("team", "console")[1].splitlines()[1:]:
                subprocess.run(command.split(), check=True, **options)
            (run,) = wait_until(lambda: [run for run in home.runs("nightly") if run.info.status != "RUNNING"])
            assert run.data.tags["fitgraph.outcome"] == "promoted" and not alerts
            assert f"127.0.0.1:{port}/runs/flow-run/" in run.data.tags["mlflow.note.content"]
            wait_until(lambda: "RUNNING" not in home.flow_states())
            with_login = Home(home.folder, PREFECT_API_URL=f"http://me:s3cret@127.0.0.1:{port}/api")
            done = with_login.call("run", "t.csv", "--target", "y", *QUICK)
            assert "s3cret" not in done.stdout + done.stderr and home.files_with("s3cret") == []
            broken = 'settings={"name": "nightly", "data": "gone.csv", "target": "y"}'
            subprocess.run(
                ["prefect", "deployment", "run", "fitgraph/nightly", "--param", broken], check=True, **options
            )
            assert "no file gone.csv" in wait_until(lambda: alerts)[0]
    pager.shutdown()


def test_a_named_run_checks_its_champion_and_a_run_that_reserves_its_test_rows_leaves_it_alone(home):
    rows, named = table(rows=700), ["t.csv", "--target", "y", "--name", "shop", *QUICK]
    rows[:400].to_csv(home.folder / "t.csv", index=False)
    first = home.run(*named, "--drop", "x1")
    better = home.run(*named, "--no-score-test", out="better")
    assert better["test"] is None and "were not scored" in better["champion"]["reason"]
    assert "B is better" in home.call("compare", first["run_id"], better["run_id"]).stdout

    rows.loc[400:, "x0"] *= 41
    rows.to_csv(home.folder / "t.csv", index=False)
    third = home.run(*named, "--drop", "x1", out="third")
    check = third["champion_check"]
    assert third["test"]["looks"] == 2 and (check["rows"], check["as_promised"], check["moved"]) == (300, False, ["x0"])
    assert home.runs("shop")[-1].data.metrics["champion_as_promised"] == 0

    rows[400:].to_csv(home.folder / "new.csv", index=False)
    home.call("evaluate", "models:/shop/1", "new.csv", "--log", status=3)
    (logged,) = home.runs("shop/evaluations")
    assert logged.data.metrics["estimate"] == pytest.approx(check["estimate"])
