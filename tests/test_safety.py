"""The user's files, tables and secrets are safe, and input past a limit is refused at once."""

import gzip
import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from urllib.parse import quote_plus
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from generated import RIDGE, messy, plan_of, select, table
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from fitgraph import InputError
from fitgraph.core import limits
from fitgraph.flows.cli import execute
from fitgraph.search.nested import nested_search
from fitgraph.search.session import open_session
from fitgraph.settings.definition import make_settings
from fitgraph.settings.file import read_settings_file
from fitgraph.settings.passwords import expand, public_address, scrub, split_secrets


@pytest.fixture(scope="module")
def result():
    return select(table(), families=RIDGE)


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("saved"))


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder with t.csv, and gives the one sentence with which it is refused."""
    table().to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {**os.environ, "HOME": str(tmp_path), "FITGRAPH_HOME": str(tmp_path / "home")})

    def refused(*arguments):
        assert execute([str(argument) for argument in arguments]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return refused


@pytest.mark.parametrize(
    ("data", "out"),
    [
        ("${HOME}/t.csv", "t.csv"),
        ("~/t.csv", "t.csv"),
        ("t.csv", "~/t.csv"),
        ("parts", "parts/p.parquet"),
        ("parts", "real.parquet"),
    ],
)
def test_predict_never_writes_over_its_data(refusal, saved, tmp_path, data, out):
    (tmp_path / "parts").mkdir()
    table().to_parquet(tmp_path / "real.parquet")
    (tmp_path / "parts/0.parquet").symlink_to(tmp_path / "real.parquet")
    before = (tmp_path / "t.csv").read_bytes()
    assert "the data itself" in refusal("predict", saved, data, "--out", out)
    assert (tmp_path / "t.csv").read_bytes() == before


@pytest.mark.parametrize("manifest_format", [1, 2])
def test_an_edited_file_in_the_folder_is_kept(refusal, saved, result, tmp_path, manifest_format):
    subprocess.run(["cp", "-a", saved, out := tmp_path / "out"], check=True)
    if manifest_format == 1:
        names = list(json.loads((out / ".fitgraph.json").read_text())["files"])
        (out / ".fitgraph.json").write_text(json.dumps({"format": 1, "files": names}))
    assert "which is the data" in refusal("run", "out/predictions.csv", "--target", "actual", "--out", "out")
    (out / "settings.yaml").write_text(edited := "data: ../t.csv\ntarget: y\n# my own notes\n")
    os.utime(out / "settings.yaml", (time.time() + 60,) * 2)
    assert "'settings.yaml', changed" in refusal("run", "--config", "out/settings.yaml", "--out", "out")
    with pytest.raises(InputError, match="changed since"):
        result.save(out)
    assert (out / "settings.yaml").read_text() == edited


@pytest.mark.parametrize(
    "url",
    [
        "sqlite:///{}",
        "sqlite:////{}",
        "sqlite:///file:{}#x?uri=true",
        "sqlite:///{}?timeout=5",
        "sqlite:///file:{}?mode=rw&uri=true",
    ],
)
@pytest.mark.parametrize(
    "query",
    [
        "drop table t",
        "/* a remark */ DELETE from t returning *",
        "with old as (select 1) delete from t",
        "select 1; drop table t",
        "pragma user_version = 7",
        "\ufeffvacuum into 'copy.db'",
    ],
)
def test_a_query_changes_nothing(tmp_path, monkeypatch, url, query):
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect(path := tmp_path / "the shop.db")) as database:
        table().to_sql("t", database, index=False)
    before = path.read_bytes()
    with pytest.raises(InputError, match=r"may only read|readonly"):
        plan_of(url.format(path), query=query)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]
    reading = "with t2 as (select * from t) select * from t2 where '\\' <> 'a; drop'; -- the end"
    assert len(plan_of(url.format(path), query=reading).data) == 240


def test_a_database_beside_its_configuration_is_the_one_that_is_read(tmp_path):
    (tmp_path / "c.yaml").write_text("data: sqlite:///shop.db?timeout=30")
    assert read_settings_file(tmp_path / "c.yaml")["data"] == f"sqlite:///{tmp_path}/shop.db?timeout=30"


def test_an_endless_query_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 1000)
    with pytest.raises(InputError, match="past the limit of 1,000"):
        plan_of("sqlite://", query="with recursive c(y) as (select 1 union all select y + 1 from c) select y from c")


SECRET_PLACES = [
    "postgresql://me:{}@host:5432/db",
    "postgresql://me:{}@host/db?sslmode=require&sslpassword=x{}",
    "trino://me@host/db?access_token={}",
    "snowflake://account/db?never_heard_of={}&role=x",
    "mssql+pyodbc:///?odbc_connect=DRIVER%3Dx%3BPWD%3D{}",
    "mssql+pyodbc://host/db?driver=x;PWD={}",
    "jdbc:sqlserver://host;user=me;password={}",
    "duckdb:///md:db?motherduck_token={}",
    "https://{}@host/t.csv",
    "https://host/t.csv?{}",
    "host=db user=me password={}",
    "odbc:///DRIVER=x;UID=me;PWD={}",
    "postgresql:///host=db password={}",
    "sqlite:///shop.db;Password={}",
    "postgresql://me:{}%40host/db",
    "postgresql://me%3A{}@host/db",
    "HTTPS://{}@host/t.csv",
    "postgresql:/me:{}@host/db",
    "scott/{}@orcl",
]


@settings(max_examples=300)
@given(st.sampled_from(SECRET_PLACES), st.text("a1@/:?#%+ !", max_size=4))
def test_no_secret_is_stored_or_shown_and_the_url_can_be_restored(place, awkward):
    url = place.replace("{}", f"w0rd{awkward}t4il")
    stored, secrets = split_secrets(url)
    checked = make_settings({"data": url, "target": "y"})
    shown = f"{checked.stored()} {checked!r} {scrub(f'no: {url}', url)} {public_address(url) * ('://' in url)}"
    assert "w0rd" not in shown and "t4il" not in shown
    assert split_secrets(stored) == (stored, {})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "environ", secrets)
        assert expand(stored) == url


@pytest.mark.parametrize(
    "data",
    [
        "postgresql+psycopg://analyst:${SHOP}@db:5432/shop?sslmode=require",
        "mssql+pyodbc://me@host/db?driver=ODBC+Driver+18+for+SQL+Server&TrustServerCertificate=yes",
        "sqlite:////data/me@work/year=2024/shop.db",
        "/data/year=2024/month=1/t.parquet",
        "${URL}",
        "~/run lr=1/t.csv",
        "postgresql://me@one:5432,[::1]:${PORT}/shop",
    ],
)
def test_what_is_known_to_be_safe_is_stored_as_typed(data):
    assert make_settings({"data": data, "target": "y"}).stored()["data"] == data


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "mssql+pyodbc:///?odbc_connect=" + quote_plus("UID=me;PWD=w0rd"), "--query", "select 1"],
        ["run", "sqlite:///gone.db?access_token=w0rd", "--query", "select 1"],
        ["run", "host=db password=w0rd"],
        ["run", "t.csv", "sqlite:///a.db?key=w0rd"],
        ["run", "t.csv", "--folds", "sqlite:///a.db?key=w0rd"],
        ["sqlite:///a.db?key=w0rd"],
    ],
)
def test_no_refusal_quotes_a_secret(refusal, arguments):
    assert "w0rd" not in refusal(*arguments, "--target", "y")


def test_the_result_says_what_of_the_table_the_model_holds(result):
    knn = select(messy(), families={"knn": {"neighbors": 5}}, nested=False)
    assert knn.to_dict()["model_holds"] == {
        "training_rows": 192,
        "levels_of": ["colour", "town"],
        "own_estimator": False,
    }
    assert "192 training rows; the category levels of 'colour', 'town'" in repr(knn)
    assert (
        0 < select(table(), families=["svm"], trials=1, nested=False).to_dict()["model_holds"]["training_rows"] <= 192
    )
    assert "Model holds" not in repr(result)


def test_an_exponent_that_yaml_left_as_text_is_a_number():
    families = {"ridge": {"lambda": {"low": "1e-4", "high": "1E2"}}, "own": {"estimator": Ridge, "alpha": ["1e-3"]}}
    ridge, own = plan_of(table(), families=families, costs={"over": "1e-1", "under": 1}).problem.requests
    assert (min(ridge.given["lambda"]), max(ridge.given["lambda"]), own.given["alpha"]) == (1e-4, 100, [1e-3])


class Interrupting(Ridge):
    """Sends Ctrl-C at one of its fits, and swallows it if it can, as scikit-learn's networks do."""

    fits_left = iter(())

    def fit(self, X, y):
        try:
            if next(self.fits_left, None) == 0:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                time.sleep(0.05)
            time.sleep(0.003)  # so that other fits are waiting their turn, and are cancelled
        except KeyboardInterrupt:
            y = y * 0
        return super().fit(X, y)


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_in_the_search_stores_only_finished_trials(jobs):
    families = {"own": {"estimator": Interrupting, "alpha": [1, 10, 100]}, "boosting": {"leaves": 4, "lambda": 1}}
    plan = plan_of(table(), families=families, jobs=jobs)

    def scores(store):
        with open_session(plan, store) as session:
            return [(trial.error, trial.validation.tolist()) for trial in nested_search(session).final.search.trials]

    unbroken = scores({})
    for fits in (1, 8, 20, 35):
        Interrupting.fits_left = iter(range(fits, -1, -1))
        with pytest.raises(KeyboardInterrupt):
            scores(store := {"in use": True})
        for thread in threading.enumerate():
            if thread.name.startswith("fitgraph-"):
                thread.join()
        assert scores(store) == unbroken


LAUGHS = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))
MERGES = "a0: &a0 {k: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}, *a{n}]}}\n" for n in range(30))


@pytest.mark.parametrize(
    ("settings_text", "message"),
    [
        ("folds: 100\nrepeats: 200", "2,000,000 splits are past the limit of 10,000"),
        ("folds: 100\nrepeats: 200\nvalidation: shuffle", "20,000 splits"),
        ("trials: 1000000000", "10000"),
        ("jobs: 1000000000", "1024"),
        ("families: {forest: {trees: 1000000000}}", "limit of 10,000"),
        ("families: {boosting: {rounds: {low: 1, high: 1e9}}}", "limit of 100,000"),
        ("families: {mlp: {layers: 1000000000}}", "limit of 100"),
        pytest.param(LAUGHS, "expands past the limit", id="aliases"),
        pytest.param(MERGES, "limit", id="merges"),
        ("drop: &loop [*loop]", "nested past"),
        pytest.param("drop: " + "[" * 5000 + "]" * 5000, "nested past", id="deep"),
        pytest.param("#" * 2**20, "1 MiB", id="long"),
        ("positive: 2024-13-45", "impossible date"),
        ("name: ..nightly", "registry"),
    ],
)
def test_settings_past_a_limit_are_refused(refusal, tmp_path, settings_text, message):
    (tmp_path / "c.yaml").write_text(f"data: t.csv\ntarget: y\n{settings_text}\n")
    assert message in refusal("run", "--config", "c.yaml")


@pytest.mark.parametrize("depth", [60, 900, 100_000])
@pytest.mark.parametrize("frame", ["{}\n", "[{}]"])
def test_deep_json_is_refused(refusal, tmp_path, depth, frame):
    (tmp_path / "t.json").write_text(frame.format('{"y": 1, "x": ' + "[" * depth + "]" * depth + "}"))
    assert "nested past the limit of 50" in refusal("run", "t.json", "--target", "y")


@pytest.mark.parametrize(("row", "piece"), [(0, "x"), (3, "two words,\n"), (200, "1"), (200, "x, ")])
def test_a_cell_of_two_megabytes_is_read(tmp_path, row, piece):
    frame = table().assign(note=[f"note number {n}" for n in range(240)])
    frame.loc[row, "note"] = piece * (2_000_000 // len(piece))
    frame.to_csv(tmp_path / "t.csv", index=False)
    np.testing.assert_allclose(plan_of(tmp_path / "t.csv").data.y, frame["y"])


def write_bomb(path):
    rows = b"1,2\n" * 2**22
    if path.suffix == ".gz":  # its members follow each other, so 10 GiB take no time to make
        path.write_bytes(gzip.compress(b'"x","y"\n') + gzip.compress(rows) * (640 if path.stem == "t.csv" else 8))
    elif path.suffix == ".parquet":
        block = pa.table({"x": np.zeros(2**22, np.int8), "y": np.zeros(2**22, np.int8)})
        pyarrow.parquet.write_table(pa.concat_tables([block] * 6), path)
    elif path.suffix == ".csv":
        path.write_bytes(b"x,y\n" + (rows * 5 if path.stem == "rows" else b"1," + b"x" * 3 * limits.LINE_BYTES))
    else:
        with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive, archive.open("t.csv", "w") as member:
            for _ in range(34):
                member.write(rows)


MEASURED = """
import resource, sys
from fitgraph.flows.cli import execute
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
print(execute(["run", sys.argv[1], "--target", "y"]), open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.servers
@pytest.mark.parametrize("name", ["t.csv.gz", "rows.csv.gz", "t.zip", "t.xlsx", "t.parquet", "rows.csv", "cell.csv"])
def test_a_small_file_that_stands_for_a_vast_table_is_refused_in_little_memory(tmp_path, name):
    write_bomb(tmp_path / name)
    done = subprocess.run([sys.executable, "-c", MEASURED, name], cwd=tmp_path, capture_output=True, text=True)
    status, kilobytes = map(int, done.stdout.split())
    assert status == 2 and "past the limit" in done.stderr and kilobytes < 2**20
