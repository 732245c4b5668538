"""The client's calls for footprints and wind roses."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from illumap.client.transport import R, Transport
from illumap.contracts.footprints import Footprint, Footprints, FootprintSummary, WindRose


class FootprintCalls:
    _http: Transport

    def upload_footprint(self, path: Path | str, **options: Any) -> Footprint:
        return self._post_file(Footprint, "/v1/footprints", Path(path), options)

    def footprint(self, id: str) -> Footprint:
        return self._http.call(Footprint, "GET", f"/v1/footprints/{id}")

    def footprints(self) -> Iterator[FootprintSummary]:
        return (item for page in self._http.pages(Footprints, "/v1/footprints") for item in page.footprints)

    def footprint_preview(self, id: str) -> bytes:
        return self._http.send("GET", f"/v1/footprints/{id}/preview.png")

    def delete_footprint(self, id: str) -> None:
        self._http.send("DELETE", f"/v1/footprints/{id}")

    def wind_rose(self, path: Path | str, *, sectors: int | None = None) -> WindRose:
        """From an EPW weather file."""
        return self._post_file(WindRose, "/v1/wind-roses", Path(path), {"sectors": sectors})

    def _post_file(self, reply: type[R], route: str, path: Path, options: dict[str, Any]) -> R:
        return self._http.call(reply, "POST", route, files={"file": (path.name, path.read_bytes())}, form=options)
