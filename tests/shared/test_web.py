import base64
import os
import re
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor, as_completed
from importlib import import_module

import pytest
from flask import g
from openapi_spec_validator import validate

from cluster import session
from illumap.cli.main import Service
from illumap.context import Context
from illumap.contracts.base import MAX_BODY_BYTES, MAX_WAITERS
from illumap.errors import Refusal, Unavailable
from illumap.settings import Settings
from illumap.web.app import create_app
from support import BOWL, CIRCLE, ILLUMAP, Server, environment, problem

TOKEN = "0123456789abcdef"


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    settings = {"token": TOKEN, "origins": '["https://studio.example"]'}
    with Server(tmp_path_factory.mktemp("data"), "--workers", "0", **settings) as server:
        server.auth = {"Authorization": f"Bearer {TOKEN}"}
        yield server


def test_health_and_metrics(server):
    assert server.get("/healthz").json() == server.get("/readyz").json() == {"status": "ok"}
    assert 'illumap_request_seconds_count{endpoint="healthz",status="200"}' in server.get("/metrics").text


def test_the_openapi_document_is_valid_and_has_every_service(server):
    spec = server.get("/openapi.json").json()
    validate(spec)
    assert spec["openapi"].startswith("3.1")
    assert {"/v1/simulations", "/v1/models/{id}/predict", "/v1/studies/{id}/ask"} <= set(spec["paths"])
    used = set(re.findall(r'"#/components/schemas/([^"]+)"', server.get("/openapi.json").text))
    assert used <= set(spec["components"]["schemas"])


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_docs_page_shows_the_api_in_a_browser_from_its_own_files(server, tmp_path):
    assert not re.search(r'(src|href)="(https?:)?//', server.get("/docs").text)
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    command = ["chromium", *flags, f"--user-data-dir={tmp_path}", "--virtual-time-budget=20000", "--dump-dom"]
    page = subprocess.run([*command, f"{server.url}/docs"], capture_output=True, text=True, timeout=120).stdout
    assert "Simulate the wind around a shape" in page


@pytest.mark.parametrize("headers", [{"Host": "evil.example"}, {"Origin": "http://evil.example"}, {"Origin": "null"}])
def test_foreign_hosts_and_origins_are_refused(server, headers):
    assert next(iter(headers)) in problem(server.get("/v1/studies", headers=headers), 403)


def test_its_own_origin_is_allowed_and_cors_is_off(server):
    response = server.get("/v1/studies", headers={"Origin": server.url})
    assert response.ok
    assert "Access-Control-Allow-Origin" not in response.headers


def test_only_loopback_is_served_without_a_token(tmp_path):
    command = [*ILLUMAP, "serve", "--host", "0.0.0.0", "--port", "0", "--data", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, env=environment(), timeout=120)
    assert result.returncode == 1
    assert "ILLUMAP_TOKEN" in result.stderr


def test_with_a_token_every_route_that_holds_data_needs_it(secured, tmp_path):
    blueprints = [import_module(f"illumap.{service.value}.routes").blueprint for service in Service]
    rules = list(create_app(Context(Settings(data=tmp_path)), blueprints).url_map.iter_rules())
    basic = base64.b64encode(f"{TOKEN}:wrong".encode()).decode()
    wrong = [f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}0", "Bearer é", "Bearer", TOKEN, f"Basic {basic}"]
    assert len(rules) > 50
    with session() as http:
        for rule in rules:
            is_open = re.fullmatch(r"/|/healthz|/readyz|/hops(/<name>)?|/(page|docs/static)/<.*>", rule.rule)
            url = secured.url + re.sub(r"<(?:any\((\w+))?.*?>", lambda part: part[1] or "x", rule.rule)
            hops = {"RhinoComputeKey": "wrong" if rule.rule == "/solve" else TOKEN}
            tries = [(method, {}) for method in rule.methods]
            for method in rule.methods - {"HEAD", "OPTIONS"}:
                tries += [(method, headers) for headers in (hops, *({"Authorization": each} for each in wrong))]
            for method, headers in tries:
                assert (http.request(method, url, headers=headers).status_code != 401) == bool(is_open), (method, url)
    assert secured.post("/solve", headers={"RhinoComputeKey": TOKEN}).status_code != 401
    assert secured.get("/v1/studies", auth=("anyone", TOKEN)).ok
    assert list(secured.client.studies()) == []


def test_services_of_one_app_call_each_other_without_a_socket_but_through_the_guard(tmp_path):
    blueprints = [import_module(f"illumap.{service}.routes").blueprint for service in ("search", "cfd")]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        context = Context(Settings(data=tmp_path, url=url, cfd_url=url, token=TOKEN))
        with create_app(context, blueprints).test_request_context():
            g.started = "the caller's"
            study = context.search.create_study(**BOWL, name="é", budget=7)
            assert (study.status(wait=0).definition.name, g.started) == ("é", "the caller's")
        assert study.download("samples.csv", tmp_path / "samples.csv").read_text().startswith("id,a,b,cost")
        with pytest.raises(Refusal, match="no study 'é x'"):
            context.search.study("é x").status()
        for elsewhere in (context.cfd.simulations, context.surrogate.models):
            with pytest.raises(Unavailable):
                list(elsewhere())
    context.search._http._headers = {}
    with pytest.raises(Refusal, match="token"):
        study.status()


def test_a_listed_origin_gets_cors_and_no_other(secured):
    asking = {"Origin": "https://studio.example", "Access-Control-Request-Method": "POST"}
    reply = secured.request("OPTIONS", "/v1/studies", headers=asking)
    assert reply.headers["Access-Control-Allow-Origin"] == "https://studio.example"
    problem(secured.get("/v1/studies", headers={"Origin": "https://studio.example.org", **secured.auth}), 403)


@pytest.mark.parametrize(
    ("data", "status", "cause"),
    [
        (b"{", 400, "not valid JSON"),
        (b"", 400, "not valid JSON"),
        (b"\xff\xfe", 400, "not valid JSON"),
        (b"[" * 100_000, 400, "recursion limit"),
        (b"[" + b"[]," * 2**21, 413, "lists and objects"),
        (b'{"a":1' + b',"a":1' * 2**22, 413, "keys"),
        (b'{"a":1' + b"".join(b',"%d":1' % key for key in range(100)) + b"}", 422, "101 entries"),
        (b"[]", 422, "give an object"),
        (b" " * (MAX_BODY_BYTES + 1), 413, "32 MiB"),
    ],
    ids=["cut", "empty", "binary", "deep", "lists", "keys", "fields", "list", "large"],
)
def test_a_bad_body_gets_a_problem_document(server, data, status, cause):
    assert cause in problem(server.post("/v1/studies", data=data), status)


def test_a_wrong_path_method_or_query_gets_a_problem_document(server):
    assert "/v1/nothing" in problem(server.get("/v1/nothing"), 404)
    assert "PUT" in problem(server.request("PUT", "/v1/studies"), 405)
    assert "wait: NaN" in problem(server.get("/v1/studies/x?wait=nan"), 422)


def test_an_idempotency_key_creates_once_and_only_for_one_body(server):
    key = {"Idempotency-Key": "first"}
    ids = [server.post("/v1/studies", BOWL, headers=headers).json()["id"] for headers in (key, key, {})]
    assert ids[0] == ids[1] != ids[2]
    assert "another body" in problem(server.post("/v1/studies", BOWL | {"seed": 1}, headers=key), 422)
    server.client.study(ids[0]).delete()
    assert server.post("/v1/studies", BOWL, headers=key).json()["id"] not in ids


def test_waiters_cannot_use_up_the_threads(secured):
    id = secured.client.start_simulation({"genome": CIRCLE}).id  # it has no worker, so it stays queued
    with ThreadPoolExecutor(MAX_WAITERS + 1) as pool:
        path = f"/v1/simulations/{id}?wait=60"
        calls = [pool.submit(secured.get, path, headers=secured.auth) for _ in range(MAX_WAITERS + 1)]
        refused = next(as_completed(calls)).result()
        assert "waiting already" in problem(refused, 503)
        assert refused.headers["Retry-After"]
        assert secured.get("/healthz").ok
        assert sum(call.done() for call in calls) == 1
        secured.client.cancel_simulation(id)
    assert sum(call.result().json().get("state") == "cancelled" for call in calls) == MAX_WAITERS
