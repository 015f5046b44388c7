"""The package outside its checkout, the model without the package, and the pages in a browser."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import requests
from generated import select
from processes import QUICK, ROOT, answers, free_port, running, wait_until

pytestmark = pytest.mark.servers
NAME = "it's a name"


def install(folder, *arguments):
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "-q", *arguments], check=True
    )


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_beside_the_users_own_flows_package(home, source):
    checkout, environment = home.folder / "checkout", home.folder / "venv"
    shutil.copytree(
        ROOT, checkout, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__", "fitgraph-runs")
    )
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--wheel", checkout], check=True, capture_output=True)
        (package,) = checkout.glob("dist/*.whl")
        assert {name.split("/")[0].split("-")[0] for name in ZipFile(package).namelist()} == {"fitgraph"}
    else:
        for command in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=CI", "-c", "user.email=ci@example.com", "commit", "-m", "All"],
        ):
            subprocess.run(["git", *command], cwd=checkout, check=True, capture_output=True)
        package = f"git+{checkout.as_uri()}"
    venv.create(environment, symlinks=True)
    install(environment, "--no-deps", package)
    shutil.rmtree(checkout)
    # The dependencies are borrowed. A path added this way does not bring the editable install with it.
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    for name in ("flows", "tasks", "conf"):
        (home.folder / name).mkdir()
        (home.folder / name / "__init__.py").write_text("raise ImportError('the user owns this one')")
    options = {"env": home.env, "cwd": home.folder, "check": True}
    subprocess.run([environment / "bin/fitgraph", "example", "curve", *QUICK, "--out", "out"], **options)
    assert (home.folder / "out/report.html").exists()
    where = subprocess.check_output(
        [environment / "bin/python", "-c", "import fitgraph.flows as f; print(f.__file__)"], cwd=home.folder
    )
    assert str(packages) in where.decode()


def test_select_predict_and_a_model_served_without_fitgraph_agree(used_home, home):
    model, environment, port = used_home.folder / "out/model", home.folder / "venv", free_port()
    venv.create(environment, symlinks=True)
    install(environment, "--constraint", ROOT / "constraints.txt", "--requirement", model / "requirements.txt")
    assert subprocess.call([environment / "bin/python", "-P", "-c", "import fitgraph"], stderr=subprocess.DEVNULL)

    rows = pd.read_csv(used_home.folder / "t.csv", dtype={"zip": str, "rooms": "Int64"}).drop(columns="y")[:30]
    rows.loc[3, "rooms"], rows.loc[4, "colour"] = pd.NA, "never seen"
    rows.to_csv(home.folder / "new.csv", index=False)
    selected = select(used_home.folder / "t.csv", id="key", families=["logistic", "boosting"], trials=2).model
    home.call("predict", model, "new.csv", "--out", "p.parquet")
    tables = [pd.read_parquet(home.folder / "p.parquet")]

    command = [
        environment / "bin/mlflow",
        "models",
        "serve",
        "-m",
        model,
        "--env-manager",
        "local",
        "-h",
        "127.0.0.1",
        "-p",
        port,
    ]
    env = home.env | {"PATH": f"{environment / 'bin'}:{home.env['PATH']}", "MLFLOW_DISABLE_TELEMETRY": "true"}
    with running(command, env=env, cwd=home.folder):
        wait_until(lambda: answers(f"http://127.0.0.1:{port}/ping"))
        as_json = json.dumps({"dataframe_records": json.loads(rows.to_json(orient="records", double_precision=15))})
        for kind, body in (("application/json", as_json), ("text/csv", rows.to_csv(index=False))):
            reply = requests.post(
                f"http://127.0.0.1:{port}/invocations", body.encode(), headers={"Content-Type": kind}, timeout=60
            )
            assert reply.ok, reply.text
            tables.append(pd.DataFrame(reply.json()["predictions"]))
    for answered in tables:
        assert answered["prediction"].tolist() == selected.predict(rows).tolist()
        np.testing.assert_allclose(
            answered[[f"probability_{c}" for c in selected.classes_]], selected.predict_proba(rows), atol=1e-9
        )


def test_the_report_and_the_mlflow_ui_in_a_browser(used_home, home):
    from playwright.sync_api import expect, sync_playwright

    record, port = json.loads((used_home.folder / "out/result.json").read_text()), free_port()
    link = next(word for word in used_home.output.stdout.split() if word.startswith("http")).replace(
        ":5000", f":{port}"
    )
    verdict, graph = record["diagnosis"]["verdict"], f"{record['selected']['family']}_lambda"
    expect.set_options(timeout=60_000)
    with home.start("ui", "--port", port, stdout=subprocess.PIPE, text=True) as ui, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, asked = browser.new_page(viewport={"width": 1500, "height": 1000}), []
        page.route(
            lambda url: not url.startswith(("http://127.0.0.1", "file:")),
            lambda route: asked.append(route.request.url) or route.abort(),
        )
        page.goto((used_home.folder / "out/report.html").as_uri())
        expect(page.locator("#verdict")).to_have_attribute("data-code", verdict)
        assert page.get_by_alt_text(graph).evaluate("image => image.naturalWidth") > 100 and not asked

        wait_until(lambda: answers(f"http://127.0.0.1:{port}/health"))
        address = ui.stdout.readline().split()[-1]
        page.goto(link)
        expect(page.get_by_text(f"[{verdict}]").first).to_be_visible()
        trials = page.get_by_role("link", name="Trials", exact=True).get_attribute("href")
        page.screenshot(path=home.folder / "run.png")
        page.goto(link.replace("?", f"/artifacts/figures/{graph}.png?"))
        expect(page.locator("img[src^='blob:'], img[src^='data:image/png']").first).to_be_attached()
        page.goto(f"http://127.0.0.1:{port}/{trials[trials.index('#') :]}")
        expect(page.get_by_text("boosting final/3")).to_be_visible()
        expect(page.get_by_text(f"{record['trials']} matching runs")).to_be_visible()
        page.screenshot(path=home.folder / "trials.png")
        page.goto(address)
        expect(page.get_by_text(f"t: {record['selected']['family']}").first).to_be_visible()
        model = home.runs(NAME)[0].outputs.model_outputs[0].model_id
        page.goto(link.replace(f"runs/{record['run_id']}", f"models/{model}"))
        expect(page.get_by_text("nested_estimate")).to_be_visible()
        expect(page.get_by_role("link", name=NAME).filter(has_text="v1").first).to_be_visible()
        expect(page.get_by_text("Not registered")).to_have_count(0)
        page.screenshot(path=home.folder / "model.png")
        ui.terminate()
        ui.wait(30)
        assert not home.processes()


def test_prefects_graph_has_edges_in_a_browser(home):
    from playwright.sync_api import expect, sync_playwright

    (home.folder / "later.yaml").write_text("data: t.csv\ntarget: y\nschedule: {cron: '0 0 29 2 *'}\n")
    (flow_run,) = home.query("prefect/prefect.db", "select id from flow_run")
    with home.start("schedule", "later.yaml", stdout=subprocess.PIPE, text=True) as server, sync_playwright() as driver:
        address = re.search(r"http://[\d.]+:\d+", server.stdout.readline())[0]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1500, "height": 1100})
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        page.goto(f"{address}/runs/flow-run/{flow_run}")
        with page.expect_response(lambda response: "graph-v2" in response.url and response.ok) as drawn:
            page.locator("input[type=password]").fill((home.path / "prefect/login").read_text().strip())
            page.keyboard.press("Enter")
        nodes = dict(drawn.value.json()["nodes"])
        step = {key: node["label"].rsplit("-", 1)[0] for key, node in nodes.items()}
        edges = {(step[parent["id"]], step[key]) for key, node in nodes.items() for parent in node["parents"]}
        assert edges >= {("read", "split"), ("split", "nested search"), ("nested search", "nested estimate")}
        assert {source for source, _ in edges} == set(step.values()) - {"publish"}
        expect(page.locator("canvas").first).to_be_visible()
        expect(page.get_by_text("logistic: inner log loss")).to_be_attached(timeout=60_000)
        page.screenshot(path=home.folder / "flow.png")
