"""How much memory and time a model takes, known before either is taken."""

from illumap.contracts.models import MAX_FIT_BYTES, MAX_ROWS, Layout, ModelOptions
from illumap.errors import Refusal
from illumap.predictor.rows import owners_of


def is_approximate(rows: int, options: ModelOptions) -> bool:
    return rows > MAX_ROWS if options.approximate is None else options.approximate


def is_quick(layout: Layout, rows: int, options: ModelOptions) -> bool:
    """Whether the fit takes a few tenths of a second at most."""
    if len(layout.targets) > 1 or rows > 256 or options.mixing or options.kind == "kplsk":
        return False
    columns = len(owners_of(layout))
    shares_lengths = options.kind in ("kpls", "linear") or options.components or options.isotropic
    is_wide = options.kind == "auto" and columns > rows  # so it won't try a length scale for each input
    return rows * columns <= 2**20 and bool(columns <= 32 or shares_lengths or is_wide)


def held_bytes(layout: Layout, rows: int, *, linear: bool, approximate: bool) -> int:
    """By a model that is ready to predict: the rows, and for each target a scaled copy and three triangles."""
    cells = rows * len(owners_of(layout))
    squares = 0 if linear else 3 * min(rows, 2048) ** 2 if approximate else 5 * rows**2 // 2
    return 8 * (2 * cells + len(layout.targets) * (cells + squares))


def check_size(layout: Layout, rows: int, options: ModelOptions, *, free: int = MAX_FIT_BYTES) -> None:
    """Refuses a fit that needs more than the limit, or than is `free`."""
    linear, approximate = options.kind == "linear", is_approximate(rows, options)
    working = 8 * (
        5 * rows * len(owners_of(layout)) + 2 * (8 + (options.components or 6)) * min(rows, options.block) ** 2
    )
    if (needed := held_bytes(layout, rows, linear=linear, approximate=approximate) + working) > min(
        free, MAX_FIT_BYTES
    ):
        limit = "that are free" if free < MAX_FIT_BYTES else "that a fit may take"
        remedy = "" if linear or approximate else "set approximate to true, or "
        raise Refusal(
            f"this fit needs {needed / 2**30:.1f} GiB of memory, more than the {min(free, MAX_FIT_BYTES) / 2**30:.1f} "
            f"{limit}; {remedy}give fewer rows, columns or targets"
        )
