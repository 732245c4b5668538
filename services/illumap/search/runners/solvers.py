"""Calling a user's UM-Bridge solver. Its address comes from the operator alone, and appears in no message."""

import re
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, chain, pairwise
from typing import Any, TypeVar

import requests
from pydantic import BaseModel, NonNegativeInt, ValidationError
from requests.adapters import HTTPAdapter

from illumap.contracts.definitions import Definition
from illumap.errors import Refusal, Unavailable
from illumap.settings import Settings

R = TypeVar("R", bound=BaseModel)

PROMPT_SECONDS = 10  # to connect, and to answer anything but Evaluate
MAX_REPLY_BYTES = 2**20
BUSY, BROKEN_OFF = (429, 503), (502, 504)


class Failure(Exception):
    """The solver can't evaluate this design."""


class Dropped(Unavailable):
    """A call got no answer. If it was an evaluation, the design may have crashed the solver."""


class _Info(BaseModel):
    models: list[str]


class _InputSizes(BaseModel):
    inputSizes: list[NonNegativeInt]


class _OutputSizes(BaseModel):
    outputSizes: list[NonNegativeInt]


class _Output(BaseModel):
    output: list[list[float | None]]


class _Error(BaseModel):
    type: str
    message: str


class _Errors(BaseModel):
    error: _Error


def check(settings: Settings, definition: Definition) -> None:
    """Refuses a study that its solver doesn't suit. One whose solver is down waits for it."""
    if definition.evaluator.kind == "umbridge":
        with suppress(Unavailable):
            Solver(settings, definition).greet()


class Solver:
    """Raises `Refusal` for what no design or wait can mend, and `Unavailable` for an outage."""

    def __init__(self, settings: Settings, definition: Definition) -> None:
        self._evaluator, self._parameters = definition.evaluator, len(definition.parameters)
        name = self._evaluator.solver or ""
        if name not in settings.solvers:
            listed = ", ".join(settings.solvers) or "none"
            raise Refusal(
                f"no solver {name!r} is listed in the server's ILLUMAP_SOLVERS, which has {listed}",
                field="evaluator.solver",
            )
        self.name, self._url = f"the solver {name}", settings.solvers[name].rstrip("/")
        if not re.match(r"https?://\w|https?://\[", self._url):
            raise Refusal(f"give {self.name} an address such as http://localhost:4242 in ILLUMAP_SOLVERS")
        self._model, self._sizes = "", [self._parameters]
        self.answers = False
        """Whether it has been greeted, and no call has gone unanswered since."""

    def greet(self) -> None:
        """Checks that the solver answers and suits the study, and learns its model's name and sizes."""
        try:
            models = self._call(_Info, "Info").models
            model = self._evaluator.model or (models[0] if len(models) == 1 else None)
            if model not in models:
                raise Refusal(f"name one of {self.name}'s: {_text(', '.join(models))}", field="evaluator.model")
            self._model = model or ""
            sizes = self._call(_InputSizes, "InputSizes", {}).inputSizes
            outputs = sum(self._call(_OutputSizes, "OutputSizes", {}).outputSizes)
        except Failure as failure:
            raise Refusal(f"{failure}; check that it speaks UM-Bridge, and the config", field="evaluator") from None
        if sum(sizes) != self._parameters:
            raise Refusal(f"{self.name} takes {sum(sizes)} numbers, not {self._parameters}", field="parameters")
        if outputs != len(self._evaluator.outputs or ()):
            raise Refusal(f"{self.name} gives {outputs} numbers; name each of them", field="evaluator.outputs")
        self._sizes, self.answers = sizes, True

    def evaluate(self, design: Sequence[float]) -> dict[str, float | None]:
        """After `greet`."""
        vectors = [list(design[start:stop]) for start, stop in pairwise(accumulate(self._sizes, initial=0))]
        names, seconds = self._evaluator.outputs or [], self._evaluator.timeout_seconds
        numbers = list(chain(*self._call(_Output, "Evaluate", {"input": vectors}, seconds=seconds).output))
        if len(numbers) != len(names):
            raise Failure(f"{self.name} gave {len(numbers)} numbers in place of {len(names)}")
        return dict(zip(names, numbers, strict=True))

    def _call(self, reply: type[R], path: str, body: dict[str, Any] | None = None, *, seconds: float = 0) -> R:
        """A call that is given `seconds` fails after them. Any other that takes long is an outage."""
        status, content = self._exchange(path, body, seconds)
        if status in BUSY + BROKEN_OFF:
            self.answers = False
            raise (Unavailable if status in BUSY else Dropped)(f"{self.name} answers {status}")
        if 300 <= status < 400:
            raise Refusal(f"{self.name} redirects, which is not followed; list its final address in ILLUMAP_SOLVERS")
        if status in (401, 403, 404, 405):
            raise Refusal(f"{self.name} answers {status} to /{path}; check its address in ILLUMAP_SOLVERS")
        if status == 200:
            with suppress(ValidationError):
                return reply.model_validate_json(_as_json(content) if reply is _Output else content)
        try:
            error = _Errors.model_validate_json(content).error
        except ValidationError:
            raise Failure(f"{self.name} answered {status}: {_text(content.decode(errors='replace'))}") from None
        kind = Refusal if error.type in ("ModelNotFound", "UnsupportedFeature") else Failure
        raise kind(f"{self.name} answered {_text(f'{error.type}: {error.message}')}")

    def _exchange(self, path: str, body: dict[str, Any] | None, seconds: float) -> tuple[int, bytes]:
        json = None if body is None else {"name": self._model, "config": self._evaluator.config, **body}
        started = time.monotonic()
        try:
            with _Direct() as session:
                response = session.request(
                    "GET" if body is None else "POST",
                    f"{self._url}/{path}",
                    json=json,
                    timeout=(PROMPT_SECONDS, seconds or PROMPT_SECONDS),
                    stream=True,
                )
                content = b""
                for chunk in response.iter_content(2**16):
                    if len(content := content + chunk) > MAX_REPLY_BYTES:
                        raise Failure(f"{self.name} answered with over {MAX_REPLY_BYTES:,} bytes")
        except requests.RequestException as error:
            # A connection that the system finds dead times out too, but sooner.
            if isinstance(error, requests.ReadTimeout) and 0 < 0.9 * seconds < time.monotonic() - started:
                raise Failure(f"{self.name} gave no answer within {seconds:g} s") from None
            self.answers = False
            raise Dropped(f"{self.name} doesn't answer") from None
        return response.status_code, content


class _KeptAlive(HTTPAdapter):
    """A long call is silent. Probes keep routers from forgetting it, and find a machine that has gone."""

    def init_poolmanager(self, *arguments: Any, **options: Any) -> None:
        probing = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1), (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
        idle = getattr(socket, "TCP_KEEPALIVE" if sys.platform == "darwin" else "TCP_KEEPIDLE")
        super().init_poolmanager(*arguments, socket_options=[*probing, (socket.IPPROTO_TCP, idle, 60)], **options)


class _Direct(requests.Session):
    """Takes no proxy or password from the environment, and follows no redirect."""

    def __init__(self) -> None:
        super().__init__()
        self.trust_env = False
        for scheme in ("http://", "https://"):
            self.mount(scheme, _KeptAlive())

    def get_redirect_target(self, resp: requests.Response) -> None:
        return None


def _as_json(content: bytes) -> bytes:
    """The `umbridge` package writes its output as Python prints it."""
    return re.sub(rb"\b(nan|inf|None)\b", lambda word: {b"inf": b"Infinity"}.get(word[0], b"NaN"), content)


def _text(text: str) -> str:
    """Fit for the store, and for one line."""
    return " ".join(text[:1000].replace("\0", " ").split())
