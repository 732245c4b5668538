"""Which engines there are, their queues, and the workers that a machine starts for them."""

from importlib.util import find_spec

from illumap.context import Context
from illumap.errors import Refusal
from illumap.jobs.heartbeat import best_served, serving

ENGINES = ("cpu", "cuda", "lettuce")
EXTRAS = {"cuda": "numba_cuda", "lettuce": "lettuce"}  # the module that an optional engine needs


def queue_of(engine: str) -> str:
    return f"simulations-{engine}"


# The queue from which each engine takes `auto` requests, fastest first. A GPU takes many at a time and a core one.
AUTO = {"cuda": queue_of("auto-cuda"), "cpu": queue_of("auto")}


def queue_for(context: Context, engine: str) -> str:
    """Where a request goes."""
    store, timeout = context.store, context.settings.heartbeat_timeout
    if engine == "auto":
        return best_served(store, list(AUTO.values()), timeout=timeout)
    if engine != "cuda":
        require(engine)
    elif not (context.settings.gpus_on_demand or serving(store, queue_of(engine), timeout=timeout)):
        raise Refusal(
            "no GPU worker is running; ask for auto, or start `illumap worker cfd --engine cuda` on a machine with an "
            'NVIDIA GPU and the cuda extra (pip install ".[cuda]")',
            field="engine",
        )
    return queue_of(engine)


def is_installed(engine: str) -> bool:
    return engine not in EXTRAS or find_spec(EXTRAS[engine]) is not None


def require(engine: str) -> None:
    if engine not in ENGINES:
        raise Refusal(f"{engine!r} is none of {', '.join(ENGINES)}", field="engine")
    if not is_installed(engine):
        raise Refusal(f'this engine is not installed; in the checkout, run: pip install ".[{engine}]"', field="engine")


def core_workers(cores: int, *, engine: str | None, gpus: int) -> list[str]:
    """The engine of each worker to start besides those of the working GPUs: for requests that name `engine`, or any."""
    if engine is None:
        return ["cpu"] * cores + ["lettuce"] * is_installed("lettuce")
    if engine == "auto":
        return [] if gpus else ["cpu"] * cores
    require(engine)
    if engine == "cuda" and not gpus:
        raise Refusal("this machine has no working NVIDIA GPU; ask for auto, which then uses the CPU", field="engine")
    return [] if engine == "cuda" else [engine] * cores
