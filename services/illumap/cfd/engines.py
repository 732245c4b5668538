"""Which engines there are, and their queues."""

from importlib.util import find_spec

from illumap.errors import Refusal

EXTRAS = {"lettuce": "lettuce"}  # the module that an optional engine needs


def queue_of(engine: str) -> str:
    return f"simulations-{engine}"


def is_installed(engine: str) -> bool:
    return engine not in EXTRAS or find_spec(EXTRAS[engine]) is not None


def require(engine: str) -> None:
    if not is_installed(engine):
        raise Refusal(f'this engine is not installed; in the checkout, run: pip install ".[{engine}]"', field="engine")


def local_workers(cores: int, *, engine: str | None = None) -> list[str]:
    """The engine of each worker that one machine should start: for requests that name `engine`, or for any."""
    if engine is None:
        return ["cpu"] * cores + [extra for extra in EXTRAS if is_installed(extra)]
    require(engine)
    return ["cpu" if engine == "auto" else engine] * cores
