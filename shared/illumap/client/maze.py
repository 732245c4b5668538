"""The client's calls for the ring maze."""

from collections.abc import Iterator, Sequence
from typing import Any

from illumap.client.transport import Transport
from illumap.contracts.maze import MAX_CONTROLLERS, MAX_TRACED, MAX_WEIGHTS, Episode, Episodes, World
from illumap.errors import Refusal


class MazeCalls:
    _http: Transport

    def maze(self) -> World:
        return self._http.call(World, "GET", "/v1/maze")

    def drive(
        self, *, weights: Any = None, networks: Any = None, path: bool = False, states: bool = False
    ) -> list[Episode]:
        """An episode for each row of `weights`, or for each MLP. Rows go in as many calls as the limits need."""
        if networks is not None and any(map(callable, networks)):
            raise Refusal("the maze runs on the server; give each network as an MLP's layers", field="networks")
        most = MAX_TRACED if path or states else MAX_CONTROLLERS
        options = {"networks": networks, "path": path, "states": states}
        bodies = ({"weights": part, **options} for part in _parts(weights, most))
        return [e for body in bodies for e in self._http.call(Episodes, "POST", "/v1/maze/episodes", body).episodes]

    def maze_path(self, study: str, sample: int) -> Episode:
        """The episode of a study's sample, with its path."""
        return self._http.call(Episode, "GET", f"/v1/studies/{study}/samples/{sample}/path")


def _parts(rows: Sequence[Any] | None, most: int) -> Iterator[Sequence[Any] | None]:
    if rows is None or not (len(rows) and hasattr(rows[0], "__len__")):
        yield rows  # the service says what is wrong with them
        return
    size = min(most, max(MAX_WEIGHTS // max(*map(len, rows), 1), 1))
    yield from (rows[start : start + size] for start in range(0, len(rows), size))
