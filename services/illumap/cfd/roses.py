"""A wind rose from an EnergyPlus weather (EPW) file."""

import csv
import io

import numpy as np

from illumap.arrays import Floats
from illumap.cfd.footprints.drawing import refusal
from illumap.contracts.footprints import MAX_WEATHER_RECORDS, WindRose
from illumap.contracts.sites import Wind

DIRECTION, SPEED = 20, 21
MISSING = 999
MAX_SPEED = 120  # m/s, above any that has been measured
STEP = 10  # degrees, to which weather stations round
FEW = 4  # sectors: fewer than this, counted from north, could miss every wind that there is


def wind_rose(data: bytes, sectors: int) -> WindRose:
    station, direction, speed = _read(data)
    missing = (speed == MISSING) | ((direction == MISSING) & (speed > 0))
    # North is 360, and 0 is a calm or a wind without a direction. But a file without 360 that has winds on both sides
    # of north writes north as 0.
    windy = direction[~missing & (speed > 0)]
    north_is_0 = not (windy == 360).any() and (windy >= 335).any() and ((windy > 0) & (windy <= 25)).any()
    calm = ~missing & ((speed == 0) | ((direction == 0) & (not north_is_0)))
    if not (blowing := ~missing & ~calm).any():
        raise refusal(f"this has no wind: {calm.sum():,} records are calm and {missing.sum():,} are missing")

    directions, which, counts = np.unique(direction[blowing], return_inverse=True, return_counts=True)
    first = 0 if sectors >= FEW else _prevailing(directions, counts)
    shares = _shares(directions, sectors, first)
    records, speeds = counts @ shares, np.bincount(which, speed[blowing]) @ shares
    used = np.flatnonzero(records)
    return WindRose(
        station=station,
        wind=[Wind(direction=(first + 360 * i / sectors) % 360, weight=records[i] / records.sum()) for i in used],
        mean_speeds=(speeds[used] / records[used]).tolist(),
        records=len(speed),
        calm=int(calm.sum()),
        missing=int(missing.sum()),
    )


def _prevailing(directions: Floats, counts: np.ndarray) -> float:
    """The middle of the fullest of 16 sectors."""
    return 22.5 * int((counts @ _shares(directions, 16, 0)).argmax())


def _shares(directions: Floats, sectors: int, first: float) -> Floats:
    """How much of each direction falls to each sector, (directions, sectors).

    A direction stands for all that round to it. Else sectors of 45° would get four and five steps of 10° by turns.
    """
    step = STEP if len(directions) > 18 and not (directions % STEP).any() else 1
    spread = directions[:, None] + step * ((np.arange(240) + 0.5) / 240 - 0.5)
    sector = np.floor((spread - first) * sectors / 360 + 0.5).astype(int) % sectors
    return np.array([np.bincount(row, minlength=sectors) for row in sector]) / spread.shape[1]


def _read(data: bytes) -> tuple[str, Floats, Floats]:
    # Only the station's name is text, and EPW declares no encoding.
    reader = csv.reader(io.StringIO(data.decode("utf-8-sig", "replace"), newline=""), quoting=csv.QUOTE_NONE)
    rows = ([cell.strip(' \t"') for cell in row] for row in reader if "".join(row).strip())
    winds: list[tuple[float, float]] = []
    try:
        location = next(rows, [""])
        if location[0].upper() != "LOCATION":
            raise refusal("this is not an EPW file, which is text that starts with LOCATION and a comma")
        if not any(row[0].upper() == "DATA PERIODS" for row in rows):
            raise refusal("this EPW file's header lacks its last line, DATA PERIODS")
        for row in rows:
            if not winds:
                width = len(row)
            if len(row) <= SPEED or len(row) != width:
                expected = f"the first has {width}" if winds else "EPW has 35"
                raise refusal(f"line {reader.line_num} has {len(row)} fields, but {expected}; it is cut or damaged")
            winds.append(
                (
                    _number(row[DIRECTION], "direction", 360, reader.line_num),
                    _number(row[SPEED], "speed", MAX_SPEED, reader.line_num),
                )
            )
            if len(winds) > MAX_WEATHER_RECORDS:
                raise refusal(f"this has over {MAX_WEATHER_RECORDS:,} records")
    except csv.Error as error:
        raise refusal(f"this is not an EPW file: {error}") from None
    if not winds:
        raise refusal("this EPW file has a header but no records")
    direction, speed = np.array(winds).T
    return ", ".join(part for part in location[1:4] if part.strip("-"))[:200], direction.round(1), speed


def _number(cell: str, name: str, most: float, line: int) -> float:
    try:
        number = float(cell or MISSING)
    except ValueError:
        number = np.nan
    if MISSING <= number < 10_000:
        return MISSING
    if not 0 <= number <= most:
        raise refusal(f"line {line} has the wind {name} {cell[:20]!r}; give 0 to {most}, or {MISSING} if it is missing")
    return number
