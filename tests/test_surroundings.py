"""Proxies, certificates, logins, old servers and short outages."""

import re
import ssl
import subprocess

import pytest
import requests
from processes import QUICK, free_port, mlflow_server, web_server

pytestmark = pytest.mark.servers

NIGHT = ["t.csv", "--target", "y", "--name", "n", *QUICK]


@pytest.fixture(scope="module")
def forward(tmp_path_factory):
    """Passes a request on to a real MLflow server."""
    folder, port = tmp_path_factory.mktemp("mlflow"), free_port()

    def pass_on(request, body):
        headers = {"Content-Type": request.headers.get("Content-Type", "application/octet-stream")}
        reply = requests.request(request.command, f"http://127.0.0.1:{port}{request.path}", data=body, headers=headers)
        return reply.status_code, {"Content-Type": reply.headers.get("Content-Type", "")}, reply.content

    with mlflow_server(f"sqlite:///{folder}/server.db", folder, port):
        yield pass_on


def test_every_kind_of_request_may_fail_once_and_the_login_is_kept_nowhere(home, forward):
    failed = set()

    def flaky(request, body):
        path = request.path.split("?")[0]
        kind = request.command, re.sub(r"(/mlflow-artifacts/artifacts/).*?(ledger.npz|model.pkl)?$", r"\1\2", path)
        # The first request shows whether the server is there at all, and is not repeated.
        if (kind := re.sub("m-[0-9a-f]{32}", "", str(kind))) not in failed and "get-by-name" not in path:
            failed.add(kind)
            return 503, {}, b""
        return forward(request, body)

    with web_server(flaky) as address:
        home.env["MLFLOW_TRACKING_URI"] = f"http://me:s3cret@{address}"
        first = home.call("run", *NIGHT)
        assert "neither trained on" in home.run(*NIGHT)["champion"]["reason"]
        assert len([kind for kind in failed if "GET" in kind and "mlflow-artifacts" in kind]) >= 3
        failed.clear()
        home.call("predict", "models:/n@champion", "t.csv", "--out", "p.csv")
        home.call("promote", "n", "2")
        assert "Pruned 1 run and" in home.call("prune", "n", "--keep-last", "1").stdout
        assert home.run(*NIGHT)["test"]["looks"] == 4
        logged = str([run.to_dictionary() for run in home.runs("n")])
    assert "s3cret" not in first.stdout + first.stderr + logged and home.files_with("s3cret") == []


@pytest.mark.parametrize(
    ("route", "status", "message"),
    [("logged-models", 404, "older than MLflow 3"), ("registered-models/create", 403, "refused a request")],
)
def test_a_server_that_cannot_take_the_result_is_found_before_the_search(home, forward, route, status, message):
    with web_server(lambda request, body: (status, {}, b"") if route in request.path else forward(request, body)) as at:
        home.env["MLFLOW_TRACKING_URI"] = f"http://me:s3cret@{at}"
        printed = home.call("run", *NIGHT, "--name", f"refused {status}", status=1).stderr
    assert message in printed and not re.search("nested search|Traceback|s3cret", printed)
    assert home.files_with("s3cret") == []


def test_a_ledger_that_the_server_has_lost_can_be_renewed(home, forward):
    def losing(request, body):
        is_download = request.command == "GET" and request.path.endswith("/ledger.npz")
        request.path += "-lost" * is_download
        return forward(request, body)

    with web_server(losing) as address:
        home.env["MLFLOW_TRACKING_URI"] = f"http://{address}"
        home.run(*NIGHT, "--name", "lost")
        assert "--renew-test" in home.call("run", *NIGHT, "--name", "lost", status=2).stderr
        home.run(*NIGHT, "--name", "lost", "--renew-test")


def test_an_untrusted_certificate_is_called_that_and_the_remedy_works(home, forward):
    certificate, key = home.folder / "certificate.pem", home.folder / "key.pem"
    subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
    subprocess.run([*request, *subject], check=True, capture_output=True)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    with web_server(forward, context) as address:
        home.env["PREFECT_API_URL"] = f"https://me:s3cret@{address}/api"
        (line,) = home.call("run", *NIGHT, status=1).stderr.splitlines()
        assert "certificate that is not trusted" in line and "s3cret" not in line
        del home.env["PREFECT_API_URL"]
        home.env["MLFLOW_TRACKING_URI"] = f"https://{address}"
        (line,) = home.call("run", *NIGHT, status=1).stderr.splitlines()
        home.env[re.search(r"certificate that is not trusted.*set (\w+)", line)[1]] = str(certificate)
        home.run(*NIGHT, "--name", "secure")


FROM_PYTHON = """
import requests
from fitgraph.flows.select_model import select_model
from prefect.settings import get_current_settings

def knock(flow, run, state):
    print("answer", requests.post(get_current_settings().api.url + "/flows/filter").status_code)

settings = {"data": "t.csv", "target": "y", "families": ["ridge"], "diagnose": False}
select_model.with_options(on_completion=[knock])(settings)
"""


def test_a_proxy_is_not_asked_for_the_local_server_which_needs_a_login_from_python_too(home):
    asked = []
    with web_server(lambda request, body: asked.append(request.path) or (502, {}, b"")) as address:
        home.env = {name: value for name, value in home.env.items() if not name.lower().endswith("_proxy")}
        home.env["HTTP_PROXY"] = f"http://{address}"
        home.run(*NIGHT)
        done = home.python(FROM_PYTHON)
    assert (done.returncode, done.stdout.strip(), asked) == (0, "answer 401", []), done.stderr
    assert home.query("prefect/prefect.db", "select count(*) from task_run") == [29]
