"""Reading footprint files in a child process."""

import logging
from typing import Any

from illumap.contracts.footprints import MAX_READ_BYTES, MAX_READ_SECONDS, FootprintOptions
from illumap.isolation import Isolated, Message, serve

reader = Isolated(
    __name__,
    crashed="this file is damaged: it crashed its reader; export it again",
    exceeded="reading this takes over {}; it may be damaged, or else export the footprints alone",
    environment={"PROJ_NETWORK": "OFF"},
)


def read_apart(
    data: bytes,
    name: str,
    options: FootprintOptions,
    *,
    seconds: float = MAX_READ_SECONDS,
    memory: int = MAX_READ_BYTES,
) -> Message:
    """The fields of its summary, and its shape as WKB."""
    return reader.call({"name": name, "options": options.model_dump()}, data, seconds=seconds, memory=memory)


def _read(request: dict[str, Any], data: bytes) -> Message:
    from illumap.cfd.footprints.reading import read

    summary, shape = read(data, request["name"], FootprintOptions(**request["options"]))
    return summary, shape.wkb


if __name__ == "__main__":
    logging.getLogger("ezdxf").setLevel(logging.ERROR)
    serve(_read)
