"""A studio that runs alone, in front of the shared server and of stand-ins."""

import socket
import threading

import pytest
from urllib3.exceptions import ProtocolError

from illumap.cli.apps import app_of, context_of
from illumap.settings import Settings
from illumap.studio import gateway
from support import BOWL, CIRCLE, Server, bowl, problem

TOKEN = "0123456789abcdef"


@pytest.fixture(scope="module")
def studio(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    with Server(folder / "data", "studio", url=server.url, token=TOKEN, origins='["https://a.example"]') as studio:
        studio.auth = {"Authorization": f"Bearer {TOKEN}"}
        yield studio
    assert not list(folder.iterdir())  # it has no store


@pytest.fixture
def stand_in():
    """A socket in every service's place, and a studio before it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(120)
        context = context_of(Settings(url=f"http://127.0.0.1:{listener.getsockname()[1]}"), ["studio"])
        yield listener, lambda: app_of(context, ["studio"]).test_client()


def answer(listener, *parts):
    """Takes one request, and sends these bytes, waiting at each event among them."""

    def run():
        connection, _ = listener.accept()
        with connection:
            connection.recv(2**16)
            for part in parts:
                part.wait(120) if isinstance(part, threading.Event) else connection.sendall(part)

    threading.Thread(target=run, daemon=True).start()


def test_the_client_works_through_it(studio, tmp_path):
    study = studio.client.create_study(**BOWL, strategy="map-elites", budget=10)
    study.evaluate(bowl)
    copy = studio.client.import_study(study.download("export", tmp_path / "study.gz"))
    assert [sample.values for sample in copy.samples()] == [sample.values for sample in study.samples()]
    copy.delete()
    assert studio.client.simulate({"genome": CIRCLE}, preset="thesis", steps=100).result.u_max > 0


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/v1/studies/%C3%A9%20%3F%25x"),
        ("GET", "/v1/studies/x?wait=%2B1%26&wait=é"),
        ("GET", "/v1/nothing"),
        ("PUT", "/v1/studies"),
        ("POST", "/v1/simulations"),
        ("HEAD", "/v1/models/x"),
    ],
)
def test_its_replies_are_the_services_own(studio, server, method, path):
    own, forwarded = server.request(method, path), studio.request(method, path, headers=studio.auth)
    assert (forwarded.status_code, forwarded.content) == (own.status_code, own.content)
    assert {name for name in forwarded.headers if not name.startswith(("Vary", "Access-"))} == set(own.headers)


def test_it_checks_the_caller_itself(studio):
    problem(studio.get("/v1/studies"), 401)
    problem(studio.get("/v1/studies", headers=studio.auth | {"Origin": "https://b.example"}), 403)
    reply = studio.get("/v1/studies", headers=studio.auth | {"Origin": "https://a.example"})
    assert (reply.status_code, reply.headers["Access-Control-Allow-Origin"]) == (200, "https://a.example")


def test_a_reply_streams_and_one_that_breaks_off_is_not_taken_for_whole(stand_in):
    listener, studio = stand_in
    seen = threading.Event()
    answer(listener, b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nfirst\r\n", seen)
    parts = studio().get("/v1/studies/x/export").iter_encoded()
    assert next(parts) == b"first"
    seen.set()
    with pytest.raises(ProtocolError):
        next(parts)


def test_it_forwards_so_many_at_once_and_no_more(stand_in, monkeypatch):
    monkeypatch.setattr(gateway, "MAX_FORWARDED", 1)
    listener, studio = stand_in[0], stand_in[1]()
    for _ in range(2):
        answer(listener, b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}")
        with studio.get("/v1/studies") as first:
            assert first.status_code == 200
            assert "under way" in studio.get("/v1/studies").json["detail"]
    answer(listener)
    for _ in range(2):
        refused = studio.get("/v1/studies")
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert "the search service" in refused.json["detail"]
        listener.close()


def test_no_path_leaves_v1(stand_in):
    assert stand_in[1]().get("/v1/studies/../../metrics").status_code == 404


def test_a_studio_that_is_given_a_studio_for_a_service_says_so(studio):
    context = context_of(Settings(url=studio.url, token=TOKEN), ["studio"])
    reply = app_of(context, ["studio"]).test_client().get("/v1/models", headers=studio.auth)
    assert "ILLUMAP_SURROGATE_URL" in reply.json["detail"]
