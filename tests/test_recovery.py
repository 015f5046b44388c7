"""Whatever is killed, moved or damaged, there is a way on. All with real processes."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress

import pandas as pd
import psutil
import pytest
import requests
from generated import table
from processes import BIN, QUICK, Home, answers, free_port, wait_until

pytestmark = pytest.mark.servers

NIGHT = ["t.csv", "--target", "y", "--name", "n", *QUICK]


@pytest.mark.parametrize("database", ["mlflow.db", "prefect/prefect.db"])
def test_a_kill_while_a_database_is_being_made_does_no_harm(tmp_path, database):
    table().to_csv(tmp_path / "t.csv", index=False)
    home = Home(tmp_path)

    def is_half_made():
        return (home.path / database).exists() and home.query(database, "select count(*) from sqlite_master")[0] > 25

    with home.start("run", *NIGHT):
        wait_until(is_half_made, pause=0.005)
    home.run(*NIGHT)


def test_a_deleted_database_is_made_again_and_a_damaged_one_is_named(home):
    for path in home.path.glob("prefect/prefect.db*"):
        path.unlink()
    home.run(*NIGHT)
    for database in ("mlflow.db", "prefect/prefect.db"):
        for journal in home.path.glob(f"{database}-*"):
            journal.unlink()
        (home.path / database).write_bytes(os.urandom(9000))
        (line,) = home.call("run", *NIGHT, status=1).stderr.splitlines()
        assert f"{database} is damaged" in line


SLOW = """
import pathlib, time
from sklearn.linear_model import Ridge

class Slow(Ridge):
    def fit(self, X, y):
        pathlib.Path("fitting").touch()
        while pathlib.Path("hold").exists():
            time.sleep(0.1)
        return super().fit(X, y)
"""


def write_schedule(home, schedule):
    """Its fits wait for as long as the returned file exists."""
    (home.folder / "slow.py").write_text(SLOW)
    settings = "name: n\ndata: t.csv\ntarget: y\nfamilies: {s: {estimator: slow.Slow}}\ndiagnose: false\n"
    (home.folder / "n.yaml").write_text(f"{settings}schedule: {schedule}\n")
    (hold := home.folder / "hold").touch()
    return hold


def has_promoted(home):
    return "promoted" in [run.data.tags.get("fitgraph.outcome") for run in home.runs("n")]


@pytest.mark.parametrize("schedule", ["{interval: 10}", "{cron: '0 0 29 2 *'}"])
def test_a_schedule_outlives_a_reboot_and_answers_only_its_user(home, schedule):
    hold = write_schedule(home, schedule)
    with home.start("schedule", "n.yaml", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        ui, login = re.search(r"at (\S+)\. Log in with the line in (\S+)\.", process.stdout.readline()).groups()
        auth = tuple((home.path / login).read_text().strip().split(":"))
        assert requests.post(f"{ui}/api/deployments/filter").status_code == 401
        foreign = {"Origin": "https://example.com", "Access-Control-Request-Method": "POST"}
        assert "access-control-allow-origin" not in requests.options(f"{ui}/api/deployments/", headers=foreign).headers
        (deployment,) = requests.post(f"{ui}/api/deployments/filter", auth=auth).json()
        requests.post(f"{ui}/api/deployments/{deployment['id']}/create_flow_run", json={}, auth=auth)
        wait_until((home.folder / "fitting").exists)
        assert "already being served" in home.call("schedule", "n.yaml", status=2).stderr
        for stop in (psutil.Process.suspend, psutil.Process.kill):  # all at once, as a power cut would
            for member in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    stop(member)
    wait_until(lambda: not home.processes(), 20)
    hold.unlink()
    with home.start("schedule", "n.yaml"):
        wait_until(lambda: has_promoted(home), 120)
    assert "CRASHED" in home.flow_states() and list(home.temporary.glob("*/")) == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_schedule_that_is_shut_down_in_order_resumes_its_run(home, number):
    hold = write_schedule(home, "{interval: 5}")
    with (
        (log := home.folder / "log").open("w") as file,
        home.start("schedule", "n.yaml", stdout=file, stderr=file, start_new_session=True) as process,
    ):
        wait_until((home.folder / "fitting").exists)
        gave_way = home.flow_states().count("CANCELLED")
        wait_until(lambda: home.flow_states().count("CANCELLED") > gave_way)  # so that it is not the latest run
        if number == signal.SIGINT:  # as a terminal sends it
            os.killpg(process.pid, number)
        for member in home.processes() if number == signal.SIGTERM else []:  # as systemd does
            member.send_signal(number)
        hold.unlink()
        assert process.wait(60) == 0
        wait_until(lambda: not home.processes(), 20)
    assert "Traceback" not in log.read_text()
    write_schedule(home, "{cron: '0 0 29 2 *'}").unlink()
    with home.start("schedule", "n.yaml") as process:
        wait_until(lambda: has_promoted(home), 120)
        next(member for member in process.children() if "server_process.py" in str(member.cmdline())).kill()
        assert process.wait(20) == 1


def test_a_killed_ui_leaves_no_server(home):
    with home.start("ui", "--port", port := free_port()) as process:
        wait_until(lambda: answers(f"http://127.0.0.1:{port}/health"))
        process.kill()
        wait_until(lambda: not home.processes(), 10)
    assert list(home.temporary.glob("*/")) == []


def mlflow(home, *arguments):
    env = home.env | {"MLFLOW_TRACKING_URI": (uri := f"sqlite:///{home.path}/mlflow.db"), "DO_NOT_TRACK": "1"}
    subprocess.run([BIN / "mlflow", *arguments, "--backend-store-uri", uri], env=env, cwd=home.folder, check=True)


def test_a_champion_outlives_its_run_and_a_lost_one_can_be_replaced(home):
    first = home.run(*NIGHT, "--refit", "all")
    home.client.delete_run(first["run_id"])
    mlflow(home, "gc")
    assert "rows that neither trained on" in home.run(*NIGHT)["champion"]["reason"]
    home.call("predict", "models:/n@champion", "t.csv", "--out", "p.csv")
    home.call("promote", "n", "1")

    shutil.rmtree(home.client.get_model_version("n", "1").source.removeprefix("file://"))
    assert "is gone" in home.call("predict", "models:/n@champion", "t.csv", "--out", "p.csv", status=2).stderr
    assert "are gone" in home.call("promote", "n", "1", status=2).stderr
    done = home.call("run", *NIGHT)
    assert done.stderr.index("cannot be compared") < done.stderr.index("nested search")
    home.call(*re.search(r"fitgraph (promote n 3) overrides", done.stdout)[1].split())
    home.call("predict", "models:/n@champion", "t.csv", "--out", "p.csv")


def test_a_damaged_ledger_or_a_deleted_experiment_is_refused_with_a_remedy_that_works(home):
    before = set(home.path.rglob("ledger.npz"))
    home.run(*NIGHT, out="first")
    (ledger,) = set(home.path.rglob("ledger.npz")) - before
    ledger.write_bytes(ledger.read_bytes()[:300])
    refused = home.call("run", *NIGHT, status=2).stderr
    assert "--renew-test" in refused and "nested search" not in refused
    assert "fitgraph promote n 2" in home.run(*NIGHT, "--renew-test")["champion"]["reason"]
    parts = [pd.read_csv(home.folder / out / "predictions.csv")["part"] for out in ("first", "out")]
    assert not parts[0].equals(parts[1])

    for names in (["n/trials"], ["n", "n/trials", "n/ledger"]):
        for name in names:
            home.client.delete_experiment(home.client.get_experiment_by_name(name).experiment_id)
        (line,) = home.call("run", *NIGHT, status=2).stderr.splitlines()
        home.call(*shlex.split(line.split("with: fitgraph ")[1]))
    assert home.run(*NIGHT)["test"]["looks"] == 2


def test_looks_are_counted_among_over_a_thousand_experiments(home):
    home.run("t.csv", "--target", "y", *QUICK)
    client = home.client
    for number in range(1100):
        client.create_experiment(f"other {number}")
    assert home.run("t.csv", "--target", "y", *QUICK)["test"]["looks"] == 2


def test_prune_frees_space_and_spares_the_ledger_the_looks_and_aliased_versions(home):
    records = [home.run(*NIGHT, "--seed", str(seed), out=f"out{seed}") for seed in range(4)]
    home.client.set_registered_model_alias("n", "fallback", "2")
    home.client.delete_registered_model_alias("n", "champion")
    home.call("promote", "n", "3")
    others, ledgers = len(home.runs("it's a name/trials")), set(home.path.rglob("ledger.npz"))
    assert "Pruned 1 run and" in home.call("prune", "n", "--keep-last", "1").stdout
    assert "Pruned 0 runs" in home.call("prune", "n", "--keep-last", "1").stdout
    mlflow(home, "gc")

    kept = [record["run_id"] for record in records[1:]]
    assert [run.info.run_id for run in home.runs("n")] == kept
    assert {trial.data.tags["fitgraph.run_id"] for trial in home.runs("n/trials")} == set(kept)
    assert not list(home.path.rglob(records[0]["run_id"] + "/**/*.*")) and len(list(home.path.rglob("MLmodel"))) == 4
    assert (len(home.runs("it's a name/trials")), set(home.path.rglob("ledger.npz"))) == (others, ledgers)
    home.call("predict", "models:/n@fallback", "t.csv", "--out", "p.csv")
    after = home.run(*NIGHT)
    assert (after["test"]["looks"], after["champion"]["version"]) == (6, 5)
    assert "neither trained on" in after["champion"]["reason"]
    load = "import mlflow, sys; mlflow.set_tracking_uri(sys.argv[1]); mlflow.pyfunc.load_model(sys.argv[2])"
    for model in (f"runs:/{after['run_id']}/model", "models:/n@champion"):
        done = home.python("import fitgraph.tasks; " + load, f"sqlite:///{home.path}/mlflow.db", model)
        assert done.returncode == 0, done.stderr
