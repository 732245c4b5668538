"""The client: its end of HTTP against a stand-in on loopback, and its own calls."""

import base64
import socket
import threading
from queue import SimpleQueue

import pytest
from werkzeug import Request, Response
from werkzeug.serving import make_server

from illumap.client import Client, Refusal, Unavailable
from illumap.client.transport import Transport, pools_for
from support import BOWL


@pytest.fixture
def stand_in():
    """Its address, the replies that it is to give, and the requests that it got."""
    replies, requests = SimpleQueue(), []

    @Request.application
    def app(request):
        request.get_data()
        requests.append(request)
        return replies.get_nowait()

    server = make_server("127.0.0.1", 0, app)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield f"http://127.0.0.1:{server.port}", replies, requests
    server.shutdown()
    server.server_close()


def test_a_retry_sends_the_whole_file_again_under_the_same_key(stand_in, tmp_path):
    url, replies, requests = stand_in
    replies.put(Response(status=503))
    replies.put(Response("taken"))
    (path := tmp_path / "file").write_bytes(content := bytes(range(256)) * 9000)
    with path.open("rb") as file:
        assert Transport(url, token="secret", retries=1).send("POST", "/x", file=file) == b"taken"
    assert [(each.data == content, each.content_length) for each in requests] == [(True, len(content))] * 2
    assert len({each.headers["Idempotency-Key"] for each in requests}) == 1
    assert requests[1].headers["Authorization"] == "Bearer secret"


def test_queries_forms_and_a_login_arrive_as_they_were_given(stand_in):
    url, replies, requests = stand_in
    replies.put(Response())
    http = Transport(url.replace("//", "//me:p%40ss@"), token=None, retries=0)
    form = {"target": ["a", "é"], "log": True, "sheet": None, "scale": 0.5}
    http.send(
        "POST", "/x y?limit=1", files={"file": ('ä "b".csv', b"\0\r\n")}, form=form, bins=[2, 3], map=None, by="+&"
    )
    [request] = requests
    assert (request.path, request.args.to_dict()) == ("/x y", {"limit": "1", "bins": "2,3", "by": "+&"})
    assert request.form.to_dict(flat=False) == {"target": ["a", "é"], "log": ["True"], "scale": ["0.5"]}
    assert (request.files["file"].filename, request.files["file"].read()) == ('ä "b".csv', b"\0\r\n")
    assert request.headers["Authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"


def test_a_redirect_is_reported_and_not_followed(stand_in):
    url, replies, requests = stand_in
    replies.put(Response(status=308, headers={"Location": f"{url}/elsewhere"}))
    with pytest.raises(Refusal, match=r"answered 308 .* points to .*/elsewhere"):
        Transport(url, token=None, retries=3).send("GET", "/x")
    assert len(requests) == 1


def test_a_download_that_breaks_off_leaves_the_earlier_file_and_no_other(stand_in, tmp_path):
    url, replies, _ = stand_in
    replies.put(Response(iter([b"half"]), headers={"Content-Length": "8"}))
    (path := tmp_path / "file").write_text("earlier")
    with pytest.raises(Unavailable, match="broke off"):
        Transport(url, token=None, retries=0).download("/x", path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


def test_a_wrong_address_is_named_without_its_password():
    with pytest.raises(Refusal, match="with its scheme"):
        Client("localhost:8750")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(Unavailable, match=f"nothing answers at http://{address};"):
            Client(f"http://me:secret@{address}", retries=0).study("0").status()


def test_the_systems_proxy_is_for_other_machines_only(monkeypatch):
    """Nothing is sent."""
    monkeypatch.setenv("https_proxy", "me:secret@proxy.example:3128")
    monkeypatch.setenv("no_proxy", "near.example")
    far = pools_for("https://far.example")
    assert (far.proxy.host, far.proxy.port) == ("proxy.example", 3128)
    assert far.proxy_headers == {"proxy-authorization": f"Basic {base64.b64encode(b'me:secret').decode()}"}
    assert [pools_for(f"https://{host}:8750").proxy for host in ("a.near.example", "localhost", "[::1]")] == [None] * 3


def test_a_name_finds_the_latest_study_that_has_it(client):
    made = [client.create_study(**BOWL, name=name) for name in ("found by name", "found by name", "another")]
    assert client.find_study("found by name").id == made[1].id
    for study in made:
        study.delete()
    with pytest.raises(Refusal, match="no study named 'found by name'"):
        client.find_study("found by name")
