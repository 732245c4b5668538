"""Request bodies that arrive whole or not at all.

gunicorn hands a body on as it comes, and Werkzeug then takes an upload that broke off, or a chunked one cut at
the limit, for a whole one. Given a length and no promise from the server, it refuses both.
"""

from tempfile import SpooledTemporaryFile

from flask import Flask, g, request
from werkzeug.exceptions import ClientDisconnected, RequestEntityTooLarge

from illumap.contracts.base import MAX_IMPORT_BYTES

PART_BYTES = 2**20


def install(app: Flask) -> None:
    """After the guard, so that a stranger's body is never stored."""

    @app.before_request
    def measure() -> None:
        environ = request.environ
        if environ.pop("wsgi.input_terminated", None) and environ.pop("HTTP_TRANSFER_ENCODING", None):
            body = g.spooled = SpooledTemporaryFile(PART_BYTES)  # noqa: SIM115
            while part := _read():
                if body.tell() + len(part) > MAX_IMPORT_BYTES:
                    request.max_content_length = MAX_IMPORT_BYTES
                    raise RequestEntityTooLarge
                body.write(part)
            environ.update({"CONTENT_LENGTH": str(body.tell()), "wsgi.input": body})
            body.seek(0)

    @app.teardown_request
    def release(_: BaseException | None) -> None:
        if "spooled" in g:
            g.spooled.close()


def _read() -> bytes:
    try:
        return request.environ["wsgi.input"].read(PART_BYTES)
    except OSError as error:
        raise ClientDisconnected from error
