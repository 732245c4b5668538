import json
import subprocess
import sys

import pytest
from pydantic import ValidationError

from illumap.client import Client, Refusal
from illumap.settings import Settings
from support import environment

SCRIPT = """
import logging, os, threading, warnings
from illumap.contracts.tracing import request_id
from illumap.settings import Settings
from illumap.web import logs

def fail():
    raise ValueError(os.environ["LEAK"])

log = logs.configure(Settings(), "test")
request_id.set("r-1")
import dbos
logging.getLogger("dbos").warning("%s", os.environ["LEAK"])
warnings.warn(os.environ["LEAK"])
log.info("hidden at this level")
(thread := threading.Thread(target=fail)).start()
thread.join()
fail()
"""


@pytest.mark.parametrize("format", ["text", "json"])
def test_every_way_into_the_log_loses_its_secrets(format):
    settings = environment(token='to"ken', database_url="postgresql://me:pass%2Fword@db/name", log_format=format)
    variables = settings | {"PGPASSWORD": "other", "LEAK": 'a to"ken\npass%2Fword pass/word other z'}
    log = subprocess.run([sys.executable, "-c", SCRIPT], env=variables, capture_output=True, text=True).stderr
    if format == "json":
        lines = [json.loads(line) for line in log.splitlines()]
        assert [line["level"] for line in lines] == ["WARNING", "WARNING", "ERROR", "CRITICAL"]
        assert lines[0]["request_id"] == "r-1"
        log = "".join(line["message"] for line in lines)
    assert log.count("a ***\n*** *** *** z") == 4


@pytest.mark.parametrize(("given", "kept"), [("trace-1.a", True), ("a b", False), ("x" * 101, False)])
def test_a_request_keeps_its_id_if_that_is_plain(server, given, kept):
    id = server.get("/v1/nothing", headers={"X-Request-Id": given}).headers["X-Request-Id"]
    assert id == given if kept else len(id) == 32


def test_a_token_from_a_file_works_and_no_error_quotes_a_secret(server):
    assert Settings(token="secret\n").secret == "secret"
    with pytest.raises(Refusal, match="unknown id"):
        Client(server.url, token="secret\r\n").study("0").status()
    for wrong in ({"token": "sécret"}, {"token": "sec\nsecret"}, {"token": " "}, {"cfd_url": "http://a:secret@b"}):
        with pytest.raises(ValidationError) as invalid:
            Settings(**wrong)
        assert "cret" not in str(invalid.value)
