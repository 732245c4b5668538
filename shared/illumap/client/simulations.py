"""The client's calls for simulations."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from illumap.client.transport import Transport, result_of
from illumap.contracts.simulations import Estimate, Series, Simulation, Simulations


class SimulationCalls:
    _http: Transport

    def simulate(self, shape: Mapping[str, Any], **settings: Any) -> Simulation:
        """Waits for the result."""
        started = self.start_simulation(shape, **settings)
        simulation = self._http.finish(started, f"/v1/simulations/{started.id}")
        result_of(simulation, simulation.result)
        return simulation

    def start_simulation(self, shape: Mapping[str, Any], **settings: Any) -> Simulation:
        return self._http.call(Simulation, "POST", "/v1/simulations", {"shape": shape, **settings})

    def estimate_simulation(self, shape: Mapping[str, Any], **settings: Any) -> Estimate:
        return self._http.call(Estimate, "POST", "/v1/simulations/estimate", {"shape": shape, **settings})

    def simulation(self, id: str, *, wait: float = 0) -> Simulation:
        return self._http.call(Simulation, "GET", f"/v1/simulations/{id}", wait=wait)

    def simulations(self) -> Iterator[Simulation]:
        return (item for page in self._http.pages(Simulations, "/v1/simulations") for item in page.simulations)

    def cancel_simulation(self, id: str) -> Simulation:
        return self._http.call(Simulation, "POST", f"/v1/simulations/{id}/cancel")

    def series(self, id: str, **view: Any) -> Series:
        return self._http.call(Series, "GET", f"/v1/simulations/{id}/series", **view)

    def download_simulation(self, id: str, name: str, to: Path | str | None = None, **view: Any) -> Path:
        """`name` is one of the simulation's `files`."""
        return self._http.download(f"/v1/simulations/{id}/{name}", Path(to or name), **view)
