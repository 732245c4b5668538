"""A user's UM-Bridge solver as a study's evaluator."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests

from illumap.client import Refusal
from support import BOWL, Server, bowl, eventually

TOKEN = "not-for-solvers"


class Mock(BaseHTTPRequestHandler):
    """A solver under each of several paths, which answers Evaluate in the way that its path names."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.path, str(self.headers), body))
        way, call = self.path.strip("/").split("/")
        status, reply = 200, {"models": ["m"], "inputSizes": [2], "outputSizes": [3], "output": [[1, 0, None]]}
        if call == "Evaluate":
            tries = sum(path == self.path for path, _, _ in self.server.seen)
            status = {"moved": 307, "busy": 503 if tries <= 3 else 200}.get(way, 200)
            reply["padding"] = "x" * 2**21 * (way == "endless")
        self.send_response(status)
        self.send_header("Location", "/unlisted/Evaluate")
        self.send_header("Content-Length", str(len(content := json.dumps(reply).encode())))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def mock():
    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as mock:
        mock.seen, mock.url = [], f"http://127.0.0.1:{mock.server_port}"
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        yield mock
        mock.shutdown()


@pytest.fixture(scope="module")
def process(solver_process):
    with solver_process(Path(__file__).with_name("bowl_solver.py")) as process:
        yield process


@pytest.fixture(scope="module")
def listing(tmp_path_factory, process, mock):
    solvers = {"bowl": process.url, **{way: f"{mock.url}/{way}" for way in ("plain", "moved", "busy", "endless")}}
    settings = {"solvers": json.dumps(solvers), "token": TOKEN, "heartbeat_timeout": 3}
    with Server(tmp_path_factory.mktemp("data"), "--workers", "1", **settings) as server:
        yield server


@pytest.fixture
def start(listing, process):
    process.start()

    def start(budget=8, strategy="map-elites", **evaluator):
        evaluator = {"kind": "umbridge", "solver": "bowl", "outputs": ["cost", "sum", "gap"], **evaluator}
        fields = BOWL | {"evaluator": evaluator, "budget": budget, "strategy": strategy}
        return listing.client.create_study(**fields)

    return start


def calls(gate):
    return len(list(gate.glob("*.call")))


def assert_all_true(study, count):
    study.wait()
    samples = list(study.samples())
    assert sorted(sample.id for sample in samples) == list(range(count))
    assert [sample.values for sample in samples] == [bowl(sample.parameters) for sample in samples]


def test_it_evaluates_so_many_designs_at_once(start, tmp_path):
    study = start(budget=20, concurrency=3, config={"gate": str(tmp_path)})
    eventually(lambda: calls(tmp_path) >= 3)
    assert study.status().evaluations == 0
    assert len({call.name.split()[0] for call in tmp_path.iterdir()}) <= 3
    study.change(evaluator={"concurrency": 5})
    eventually(lambda: calls(tmp_path) >= 5)
    (tmp_path / "open").touch()
    assert_all_true(study, 20)


@pytest.mark.parametrize("name", ["map-elites", "expected-gain"])
def test_the_study_does_not_depend_on_which_call_ends_first(start, tmp_path, name):
    fields = {"budget": 12, "strategy": {"name": name, "initial": 4, "batch": 2}, "concurrency": 3}
    (calm := start(**fields)).wait()
    samples = list(calm.samples())
    slow = max(samples[:4], key=lambda sample: sample.parameters["a"])
    study = start(**fields, config={"gate": str(tmp_path), "gated": slow.parameters["a"] - 1e-9})
    eventually(lambda: calls(tmp_path) >= 5)  # so a later one has overtaken it
    assert study.status().evaluations <= slow.id
    (tmp_path / "open").touch()
    study.wait()
    assert list(study.samples()) == samples


def test_results_can_count_as_they_come(start, tmp_path):
    study = start(budget=4, in_order=False, config={"gate": str(tmp_path), "gated": 0.5})  # one of four Sobol points
    eventually(lambda: study.status().evaluations == 3)
    (tmp_path / "open").touch()
    assert_all_true(study, 4)
    assert list(study.samples())[-1].parameters["a"] > 0.5


def test_a_design_that_the_solver_fails_on_is_recorded_with_its_reason(start):
    study = start(budget=16, config={"raise": 0.5, "short": -0.75, "nan": 0.5})
    study.wait()
    kinds = set()
    for sample in study.samples():
        a, b = sample.parameters.values()
        kind = "answered 500" if a > 0.5 else "InvalidOutput" if a < -0.75 else "cost is nan" if b > 0.5 else None
        assert kind in sample.reason if kind else sample.values == bowl(sample.parameters)
        kinds.add(kind)
    assert len(kinds) == 4


def test_a_solver_that_fails_on_everything_does_not_get_the_whole_budget(start):
    study = start(budget=1000, config={"raise": -2})
    with pytest.raises(Refusal, match="32 designs in a row failed"):
        study.wait()
    assert study.status().evaluations <= 31 + 6 + 16  # the last batch of 16 was chosen with 6 still out


def test_a_design_that_takes_too_long_fails(start, tmp_path):
    study = start(budget=1, timeout_seconds=0.2, config={"gate": str(tmp_path)})
    study.wait()
    (tmp_path / "open").touch()
    assert "no answer within 0.2 s" in next(study.samples()).reason


def test_it_outlasts_the_solvers_outage_and_its_own_kill(start, listing, process, tmp_path):
    study = start(concurrency=2, config={"gate": str(tmp_path)})
    eventually(lambda: calls(tmp_path) >= 2)
    process.kill()
    assert "the solver bowl doesn't answer" in eventually(lambda: study.status().reason)
    assert study.status().state == "running"
    before = calls(tmp_path)
    process.start()
    eventually(lambda: calls(tmp_path) >= before + 2 and study.status().reason is None)
    listing.workers("search")[0].kill()
    (tmp_path / "open").touch()
    assert_all_true(study, 8)


def test_only_the_design_that_crashes_the_solver_is_blamed(start, process):
    study = start(budget=4, config={"crash": 0.5})  # one of four Sobol points
    eventually(lambda: process.start() or study.status().state == "done")
    reasons = {sample.parameters["a"] > 0.5: sample.reason for sample in study.samples()}
    assert reasons == {True: "the solver bowl stopped each time that it had this design", False: None}
    assert study.status().failed == 1


def test_a_result_that_comes_after_a_pause_is_kept(start, tmp_path):
    study = start(concurrency=2, config={"gate": str(tmp_path)})
    eventually(lambda: calls(tmp_path) >= 2)
    study.pause()
    (tmp_path / "open").touch()
    eventually(lambda: study.status().evaluations == 2)
    study.resume()
    assert_all_true(study, 8)


@pytest.mark.parametrize(
    ("evaluator", "message"),
    [
        ({"model": "other"}, "evaluator.model: name one of the solver bowl's: bowl"),
        ({"outputs": ["cost", "sum"]}, "gives 3 numbers"),
        ({"outputs": ["cost", "x", "y"]}, "needs the value 'sum'"),
        ({"solver": "other"}, "no solver 'other' is listed .* which has bowl"),
    ],
)
def test_a_study_that_the_solver_does_not_suit_is_refused(start, evaluator, message):
    with pytest.raises(Refusal, match=message):
        start(**evaluator)


def test_nothing_unlisted_is_called_and_the_token_stays(start, listing, mock, tmp_path):
    with pytest.raises(Refusal, match="is listed"):
        start(solver=f"{mock.url}/unlisted")
    with pytest.raises(Refusal, match="no such field"):
        start(url=f"{mock.url}/unlisted")

    moved = start(solver="moved")
    with pytest.raises(Refusal, match="redirects"):
        moved.wait()
    assert moved.status().evaluations == 0

    text = gzip.decompress(moved.download("export", tmp_path / "export").read_bytes()).decode()
    assert mock.url not in text
    (tmp_path / "export").write_bytes(gzip.compress(text.replace('"moved"', f'"{mock.url}/unlisted"').encode()))
    imported = listing.client.import_study(tmp_path / "export")
    imported.resume()
    with pytest.raises(Refusal, match="is listed"):
        imported.wait()

    assert any(path == "/moved/Evaluate" for path, _, _ in mock.seen)
    assert [call for call in mock.seen if "unlisted" in call[0] or TOKEN in str(call)] == []


def test_a_solver_that_answers_is_not_greeted_before_every_design(start, mock):
    start(solver="plain", concurrency=1).wait()
    paths = [path for path, _, _ in mock.seen]
    assert paths.count("/plain/Info") < 8 <= paths.count("/plain/Evaluate")


def test_a_busy_solver_is_asked_again_and_an_endless_reply_is_cut_off(start):
    busy, endless = start(budget=1, solver="busy"), start(budget=1, solver="endless")
    busy.wait(), endless.wait()
    assert next(busy.samples()).values == {"cost": 1, "sum": 0, "gap": None}
    assert "over 1,048,576 bytes" in next(endless.samples()).reason


def test_the_tools_carry_the_token_in_their_own_ways(listing):
    import umbridge

    assert listing.get("/hops/simulate").status_code == 200
    body = {"pointer": "hops/elites", "values": []}
    assert listing.post("/solve", body).status_code == 401
    assert listing.post("/solve", body, headers={"RhinoComputeKey": "wrong"}).status_code == 401
    assert listing.post("/solve", body, headers={"RhinoComputeKey": TOKEN}).status_code == 200
    assert requests.get(f"{listing.url}/umbridge/Info").status_code == 401
    assert "wind" in umbridge.supported_models(listing.url.replace("://", f"://me:{TOKEN}@") + "/umbridge")
