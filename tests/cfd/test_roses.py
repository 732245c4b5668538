import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from illumap.cfd.roses import wind_rose
from illumap.contracts.sites import Site
from illumap.errors import Refusal
from support import problem

HEADER = """LOCATION,Köln,-,DEU,IWEC Data,105130,50.87,7.17,1.0,99.0
DESIGN CONDITIONS,0
TYPICAL/EXTREME PERIODS,0
GROUND TEMPERATURES,0
HOLIDAYS/DAYLIGHT SAVINGS,No,0,0,0
COMMENTS 1,"an unclosed quote
COMMENTS 2,
DATA PERIODS,1,1,Data,Sunday, 1/ 1,12/31
"""


def epw(winds):
    line = (
        "1995,1,1,1,60,A7A7,3.1,1.2,87,99500,0,0,280,0,0,0,0,0,0,0,{},{},9,9,10.0,1200,0,999999999,0,0.1,0,88,0,0,0\n"
    )
    return (HEADER + "".join(line.format(*wind) for wind in winds)).encode()


def weights(rose):
    return {wind.direction: wind.weight for wind in rose.wind}


def test_calms_and_missing_hours_are_counted_and_make_no_north_wind(client, tmp_path):
    winds = [(270, 6)] * 2 + [(265, 3), (360, 2)] + [(0, 0)] * 5 + [(0, 1.5), (90, 0), (999, 0), (999, 4), (90, 999)]
    (path := tmp_path / "a.epw").write_bytes(epw(winds))
    rose = client.wind_rose(path, sectors=4)
    assert (weights(rose), rose.mean_speeds) == ({0: 0.25, 270: 0.75}, [2, 5])
    assert (rose.station, rose.records, rose.calm, rose.missing) == ("Köln, DEU", 14, 8, 2)
    assert Site(wind=rose.wind).wind == rose.wind


def test_a_file_that_writes_north_as_0_keeps_its_north_wind():
    rose = wind_rose(epw([(direction, 3) for direction in range(0, 360, 10)] + [(0, 0)]), 36)
    assert rose.calm == 1 and list(weights(rose).values()) == approx([1 / 36] * 36)


@pytest.mark.parametrize("sectors", [4, 8, 12, 16])
def test_rounded_directions_favour_no_sector(sectors):
    rose = wind_rose(epw((direction, 3) for direction in range(10, 361, 10)), sectors)
    assert weights(rose) == approx({360 * i / sectors: 1 / sectors for i in range(sectors)})


@pytest.mark.parametrize(("sectors", "expected"), [(1, {247.5: 1}), (2, {247.5: 5 / 7, 67.5: 2 / 7})])
def test_a_rose_of_few_sectors_starts_at_the_prevailing_wind(sectors, expected):
    assert weights(wind_rose(epw([(250, 3)] * 4 + [(200, 3), (70, 3), (100, 3)]), sectors)) == approx(expected)


@given(st.integers(4, 36), st.floats(0, 6.28))
def test_a_rose_of_rounded_directions_is_the_histogram_of_the_true_ones(sectors, prevailing):
    angles = np.linspace(0, 2 * np.pi, 3600)
    cumulative = np.exp(np.cos(angles - prevailing)).cumsum()  # von Mises, by quantiles: a sample's noise reaches 0.01
    true = np.degrees(np.interp((np.arange(2000) + 0.5) / 2000, cumulative / cumulative[-1], angles))
    expected, _ = np.histogram((true + 180 / sectors) % 360, sectors, (0, 360))
    found = weights(wind_rose(epw((round(direction, -1) or 360, 3) for direction in true), sectors))
    assert [found.get(360 * i / sectors, 0) for i in range(sectors)] == approx(expected / 2000, abs=0.01)


def test_files_as_windows_saves_them_read_alike():
    data = epw([(90, 3), (180, 4)])
    for other in (b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") + b"\r\n\r\n", data.decode().encode("cp1252")):
        assert wind_rose(other, 8).wind == wind_rose(data, 8).wind


FAULTS = {
    "not an EPW file": b"PK\x03\x04\0\0",
    "no records": epw([]),
    "no wind: 1 records are calm and 1 are missing": epw([(0, 0), (999, 999)]),
    "line 10 has 22 fields": epw([(90, 3), (90, 35)]).rpartition(b"5,9,9")[0],
    "line 9 has the wind direction '400'": epw([(400, 3)]),
    "line 9 has the wind speed 'nan'": epw([(90, "nan")]),
    "lacks its last line": epw([(90, 3)]).replace(b"DATA PERIODS", b""),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_damage_is_named(cause):
    with pytest.raises(Refusal, match=cause):
        wind_rose(FAULTS[cause], 8)


def test_too_many_sectors_are_refused(server):
    reply = server.post("/v1/wind-roses", files={"file": epw([(90, 3)])}, data={"sectors": 37})
    assert problem(reply, 422).startswith("sectors: ")
