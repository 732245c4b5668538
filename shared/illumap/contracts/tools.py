"""What is exchanged with other tools: Grasshopper, UM-Bridge, Design Explorer and pyribs."""

from pydantic import Field

from illumap.contracts.base import Reply
from illumap.contracts.results import View

MAX_EXPLORED = 10_000
MAX_HOPS_DESIGNS = 256  # simulated by one request
MAX_HOPS_CURVES = 20_000
MAX_HOPS_POINTS = 2_000_000  # with curves divided
MAX_HOPS_READ_SECONDS = 20
MAX_HOPS_SETTINGS = 2**18
MAX_HOPS_WAIT_SECONDS = 60


class Explored(View):
    all: bool = Field(False, description="Every evaluated sample, in place of the elites.")


class Centres(Reply):
    centres: list[list[float]] = Field(description="Of every cell in order, in the features' units.")
