"""HTTP: the token, retries, and problem documents as exceptions."""

import re
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, TypeVar
from urllib.parse import urlsplit

import requests
from pydantic import BaseModel
from pydantic_core import to_json
from requests.adapters import HTTPAdapter, Retry

from illumap.contracts.base import ENDED, MAX_WAIT_SECONDS, Job, Page, Problem
from illumap.contracts.tracing import HEADER, request_id
from illumap.errors import Refusal, Unavailable
from illumap.settings import is_loopback, plain_token

R = TypeVar("R", bound=BaseModel)
J = TypeVar("J", bound=Job)
P = TypeVar("P", bound=Page)

TIMEOUTS = (5, 600)  # to connect, and between bytes of the reply
RETRIED = (429, 502, 503, 504)


class Transport:
    def __init__(self, url: str, *, token: str | None, retries: int) -> None:
        self.url = url.rstrip("/")
        self._shown = re.sub(r"//.*@", "//", self.url)  # without a password
        self._session = requests.Session()
        self._session.trust_env = not is_loopback(urlsplit(url).hostname)  # a proxy can't reach this machine
        if token:
            self._session.headers["Authorization"] = f"Bearer {plain_token(token)}"
        # Every method may be retried, since each POST carries an idempotency key.
        retry = Retry(
            retries,
            allowed_methods=None,
            status_forcelist=RETRIED,
            backoff_factor=0.1,
            backoff_max=5,
            raise_on_status=False,
        )
        self._session.mount(self.url, HTTPAdapter(max_retries=retry, pool_maxsize=64))

    def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        file: bytes | IO[bytes] | None = None,
        files: Mapping[str, tuple[str, bytes | IO[bytes]]] | None = None,
        form: Mapping[str, Any] | None = None,
        stream: bool = False,
        key: str | None = None,
        **query: Any,
    ) -> requests.Response:
        """Sends `body` as JSON, `file` as it is, or a multipart form.

        `files` maps each field to a file's name and content. In `form`, None is left out and a list repeats its field.
        `key` is the `Idempotency-Key` of a call that the caller may itself repeat.
        """
        headers = {"Idempotency-Key": key or uuid.uuid4().hex} if method == "POST" else {}
        if within := request_id.get():
            headers[HEADER] = within
        data: Any = file if files is None else form
        if body is not None:
            data = to_json(body, fallback=lambda array: array.tolist())
            headers["Content-Type"] = "application/json"
        params = {key: ",".join(map(str, v)) if isinstance(v, list | tuple) else v for key, v in query.items()}
        try:
            response = self._session.request(
                method,
                self.url + path,
                data=data,
                files=files,
                params=params,
                headers=headers,
                timeout=TIMEOUTS,
                stream=stream,
            )
        except (
            requests.ConnectionError,
            requests.Timeout,
            requests.exceptions.ChunkedEncodingError,
        ) as error:
            raise Unavailable(f"nothing answers at {self._shown}; is `illumap serve` running there?") from error
        if not response.ok:
            raise _error(response, self._shown + path)
        return response

    def call(self, reply: type[R], method: str, path: str, body: Any = None, **options: Any) -> R:
        return reply.model_validate_json(self.send(method, path, body, **options).content)

    def download(self, path: str, to: Path, **query: Any) -> Path:
        partial = to.with_name(f"{to.name}.part")  # an earlier file survives a broken download
        with self.send("GET", path, stream=True, **query) as response, partial.open("wb") as file:
            file.writelines(response.iter_content(2**20))
        return partial.replace(to)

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


def result_of(job: Job, result: R | None) -> R:
    if result is None:
        raise Refusal(f"{job.id} is {job.state}" + (f": {job.reason}" if job.reason else ""), status=409)
    return result


def _error(response: requests.Response, url: str) -> Exception:
    status = response.status_code
    problem = Problem(title=response.reason, status=status, detail=f"{url} answered {status} {response.reason}")
    if response.headers.get("Content-Type") == "application/problem+json":
        problem = Problem.model_validate_json(response.content)
    if status in RETRIED:
        return Unavailable(problem.detail)
    if len(problem.errors) == 1:
        return Refusal(problem.errors[0].detail, field=problem.errors[0].field, status=status)
    return Refusal(problem.detail, status=status)
