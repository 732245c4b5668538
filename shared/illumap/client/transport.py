"""HTTP: the token, retries, and problem documents as exceptions."""

import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar
from urllib.parse import unquote, urlencode, urlsplit

import urllib3
from pydantic import BaseModel
from pydantic_core import to_json

from illumap.contracts.base import ENDED, MAX_WAIT_SECONDS, Job, Page, Problem
from illumap.contracts.tracing import HEADER, request_id
from illumap.errors import Refusal, Unavailable
from illumap.settings import is_loopback, plain_token

R = TypeVar("R", bound=BaseModel)
J = TypeVar("J", bound=Job)
P = TypeVar("P", bound=Page)

TIMEOUT = urllib3.Timeout(connect=5, read=600)  # the second is between bytes of the reply
RETRIED = (429, 502, 503, 504)
PART_BYTES = 2**20


class Transport:
    def __init__(self, url: str, *, token: str | None, retries: int) -> None:
        self.url = url.rstrip("/")
        self._shown = re.sub(r"//.*@", "//", self.url)  # without a password
        if not re.match(r"https?://[^/]", self._shown, re.IGNORECASE):
            raise Refusal("give the server's address with its scheme, as in http://127.0.0.1:8750", field="url")
        self._headers = {"Authorization": f"Bearer {plain_token(token)}"} if token else {}
        if login := _login(self.url):
            self._headers = urllib3.make_headers(basic_auth=login)
        # Every method may be retried, since each POST carries an idempotency key.
        retry = urllib3.Retry(
            retries,
            allowed_methods=None,
            status_forcelist=RETRIED,
            backoff_factor=0.1,
            backoff_max=5,
            raise_on_status=False,
        )
        self.pools = pools_for(self._shown, retries=retry, timeout=TIMEOUT, maxsize=64, blocksize=PART_BYTES)

    def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        file: bytes | IO[bytes] | None = None,
        files: Mapping[str, tuple[str, bytes]] | None = None,
        form: Mapping[str, Any] | None = None,
        key: str | None = None,
        **query: Any,
    ) -> bytes:
        """Sends `body` as JSON, `file` as it is, or a multipart form, and returns the reply's body.

        `files` maps each field to a file's name and content. In `form`, None is left out and a list repeats its field.
        `key` is the `Idempotency-Key` of a call that the caller may itself repeat.
        """
        headers = {"Idempotency-Key": key or uuid.uuid4().hex} if method == "POST" else {}
        data = file
        if body is not None:
            data, headers["Content-Type"] = to_json(body, fallback=lambda array: array.tolist()), "application/json"
        elif files is not None:
            data, headers["Content-Type"] = urllib3.encode_multipart_formdata([*_fields(form or {}), *files.items()])
        elif not (file is None or isinstance(file, bytes)):
            headers["Content-Length"] = str(os.fstat(file.fileno()).st_size)
        with self._reaching():
            return self._open(method, path, query, headers, body=data).data

    def call(self, reply: type[R], method: str, path: str, body: Any = None, **options: Any) -> R:
        return reply.model_validate_json(self.send(method, path, body, **options))

    def download(self, path: str, to: Path, **query: Any) -> Path:
        partial = to.with_name(f"{to.name}.part")  # an earlier file survives a broken download
        try:
            with (
                self._reaching(),
                self._open("GET", path, query, {}, preload_content=False) as response,
                partial.open("wb") as file,
            ):
                file.writelines(response.stream(PART_BYTES))
            return partial.replace(to)
        finally:
            partial.unlink(missing_ok=True)

    def finish(self, job: J, path: str) -> J:
        """The job, once it has ended."""
        while job.state not in ENDED:
            job = self.call(type(job), "GET", path, wait=MAX_WAIT_SECONDS)
        return job

    def pages(self, reply: type[P], path: str) -> Iterator[P]:
        following: str | None = path
        while following:
            yield (page := self.call(reply, "GET", following))
            following = page.next

    def _open(
        self, method: str, path: str, query: Mapping[str, Any], headers: dict[str, str], **options: Any
    ) -> urllib3.BaseHTTPResponse:
        headers |= self._headers
        if within := request_id.get():
            headers[HEADER] = within
        url = self._shown + path
        target = f"{url}{'&' if '?' in path else '?'}{text}" if (text := _query(query)) else url
        response = self.pools.urlopen(method, target, headers=headers, redirect=False, **options)
        if response.status >= 300:
            raise _error(response, url)
        return response

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except urllib3.exceptions.HTTPError as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, urllib3.exceptions.SSLError | urllib3.exceptions.ProxyError):
                raise Unavailable(f"{self._shown} can't be reached: {cause}") from error
            if isinstance(cause, urllib3.exceptions.ProtocolError):
                raise Unavailable(f"the reply from {self._shown} broke off; call again") from error
            raise Unavailable(f"nothing answers at {self._shown}; is `illumap serve` running there?") from error


def pools_for(url: str, **options: Any) -> urllib3.PoolManager:
    """Through the system's proxy, if it has one for this address. A proxy can't reach this machine."""
    if not is_loopback((address := urlsplit(url)).hostname):
        from urllib.request import getproxies, proxy_bypass  # slow to import

        if (proxy := getproxies().get(address.scheme)) and not proxy_bypass(address.netloc):
            proxy = proxy if "://" in proxy else f"http://{proxy}"
            login = urllib3.make_headers(proxy_basic_auth=_login(proxy))
            return urllib3.ProxyManager(proxy, proxy_headers=login, **options)
    return urllib3.PoolManager(**options)


def result_of(job: Job, result: R | None) -> R:
    if result is None:
        raise Refusal(f"{job.id} is {job.state}" + (f": {job.reason}" if job.reason else ""), status=409)
    return result


def _login(url: str) -> str | None:
    return unquote(urlsplit(url).netloc.rpartition("@")[0]) or None


def _query(query: Mapping[str, Any]) -> str:
    given = {name: value for name, value in query.items() if value is not None}
    return urlencode({name: ",".join(map(str, v)) if isinstance(v, list | tuple) else v for name, v in given.items()})


def _fields(form: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, given in form.items():
        values = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        yield from ((name, str(value)) for value in values if value is not None)


def _error(response: urllib3.BaseHTTPResponse, url: str) -> Exception:
    status, body = response.status, response.data
    detail = f"{url} answered {status} {response.reason}"
    if moved := response.get_redirect_location():
        detail += f", and points to {moved}; give that server's address"
    problem = Problem(title="", status=status, detail=detail)
    if response.headers.get("Content-Type") == "application/problem+json":
        problem = Problem.model_validate_json(body)
    if status in RETRIED:
        return Unavailable(problem.detail)
    if len(problem.errors) == 1:
        return Refusal(problem.errors[0].detail, field=problem.errors[0].field, status=status)
    return Refusal(problem.detail, status=status)
