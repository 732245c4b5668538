"""Fits go before judging, which runs in another thread of the same worker."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_no_fit = threading.Event()
_no_fit.set()
_judging = ContextVar("judging", default=False)


@contextmanager
def ahead() -> Iterator[None]:
    _no_fit.clear()
    try:
        yield
    finally:
        _no_fit.set()


@contextmanager
def behind() -> Iterator[None]:
    token = _judging.set(True)
    try:
        give_way()
        yield
    finally:
        _judging.reset(token)


def give_way() -> None:
    """Long loops call this. Work that is `behind` waits here for as long as other work is `ahead`."""
    if _judging.get():
        _no_fit.wait()
