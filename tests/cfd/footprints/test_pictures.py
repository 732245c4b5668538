"""SVG and PNG."""

import io
import struct
import zlib
from math import pi

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageDraw
from pytest import approx

from illumap.errors import Refusal


def svg(body, size='viewBox="0 0 100 100"'):
    names = 'xmlns="http://www.w3.org/2000/svg" xmlns:i="http://www.inkscape.org/namespaces/inkscape"'
    return f"<svg {names} {size}>{body}</svg>"


def png(image):
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(file := io.BytesIO(), "png")
    return file.getvalue()


OUTER, INNER, BACKWARDS = "M10 10H50V40H10Z", "M20 20H30V30H20Z", "M20 20V30H30V20Z"
AREAS = {
    '<circle cx="50" cy="50" r="10"/>': 100 * pi,
    '<ellipse cx="50" cy="50" rx="10" ry="5" transform="skewX(30) rotate(20)"/>': 50 * pi,
    '<rect x="10" y="10" width="40" height="30" rx="5"/>': 1100 + 25 * pi,
    '<path d="M0 0Q5 20 10 0"/>': 200 / 3,
    '<path d="M10 50a10 10 0 0 1 20 0z"/>': 50 * pi,
    f'<path d="{OUTER}{INNER}" fill-rule="evenodd"/>': 1100,
    f'<path d="{OUTER}{BACKWARDS}"/>': 1100,
    f'<path d="{OUTER}{INNER}"/>': 1200,
    f'<path d="{OUTER}"/><path d="{INNER}" fill="white"/>': 1100,
    f'<rect width="100%" height="100%" fill="white"/><path d="{OUTER}"/><text>plan</text>': 1200,
    '<rect width="100" height="100"/>': 10_000,
    '<g stroke="red"><line x2="40"/><line x1="40" x2="40" y2="30"/><line x1="40" y1="30"/></g>': 600,
    f'<style>.x{{display:none}}</style><path d="{OUTER}"/><circle class="x" r="5"/>': 1200,
    f'<path d="{OUTER}"/><circle visibility="hidden" r="4"/>': 1200,
    f'<marker><circle r="5"/></marker><symbol><circle r="4"/></symbol><a><path d="{OUTER}"/></a>': 1200,
    '<defs><rect id="h" width="5" height="4"/></defs>'
    '<use href="#h" x="9"/><use href="#h" transform="scale(2)" y="9"/>': 100,
    '<symbol id="h" viewBox="0 0 1 1"><rect width="1" height=".5"/></symbol>'
    '<use href="#h" width="20" height="20"/>': 200,
}


@pytest.mark.parametrize("body", AREAS)
def test_svg_shapes_have_the_area_that_is_painted(read, body):
    assert read(svg(body), units="m").area_m2 == approx(AREAS[body], rel=1e-3)


def test_the_top_of_an_svg_is_north(read):
    shape = read(svg('<polygon points="0,20 10,20 0,0"/>', ""), units="m").shape
    assert shape.equals(shapely.Polygon([(0, -20), (10, -20), (0, 0)]))


def test_an_svgs_size_comes_from_its_paper_and_scale_or_is_asked_for(read):
    paper = svg(f'<path d="{OUTER}"/>', 'width="21cm" height="29.7cm" viewBox="0 0 210 297"')
    assert read(paper, scale=500).extent_m == approx((20, 15))
    assert read(paper, units="mm", scale=500).extent_m == approx((20, 15))
    assert read(paper, pixel_size=2).extent_m[0] == approx(2 * 40 / 25.4 * 96)
    assert "give scale" in read(paper).warnings[0]
    with pytest.raises(Refusal, match="scale=1000 for the first"):
        read(paper, units="m")
    with pytest.raises(Refusal, match="pixel_size: the picture doesn't say how large"):
        read(svg(f'<path d="{OUTER}"/>', 'width="800" height="600"'))


def test_svg_layers_are_asked_for(read):
    layer = '<g i:groupmode="layer" i:label="{}"><path d="{}"/></g>'.format
    content = svg(layer("Plot", OUTER) + layer("House", INNER))
    with pytest.raises(Refusal, match=r"'Plot' \(1\), 'House' \(1\)"):
        read(content, units="m")
    assert read(content, units="m", select="house").area_m2 == 100


USES = "".join(f'<g id="g{i + 1}">' + f'<use href="#g{i}"/>' * 9 + "</g>" for i in range(20))
ENTITIES = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(12))
SVG_FAULTS = {
    "not valid XML: no element found": svg(f'<path d="{OUTER}"/>')[:-6],
    "over 500,000 shapes": svg(f'<defs><rect id="g0" width="1" height="1"/>{USES}</defs><use href="#g20"/>'),
    "hold themselves": svg('<g id="a"><use href="#a"/></g>'),
    "nested over 64 deep": svg("<g>" * 5000 + "</g>" * 5000),
    "amplification": f'<!DOCTYPE svg [<!ENTITY e0 "aaaa">{ENTITIES}]>' + svg("<text>&e12;</text>"),
    "a path's data": svg('<path d="M0 0L10 0L10 10L5"/>'),
    "viewBox": svg("", 'viewBox="0 0 0 a"'),
    "'kml' and not SVG": "<kml/>",
    r"no closed outline, only <image>": svg('<image href="plan.png"/>'),
}


@pytest.mark.parametrize("cause", SVG_FAULTS)
def test_svg_damage_is_named(read, cause):
    with pytest.raises(Refusal, match=cause):
        read(SVG_FAULTS[cause], units="m")


@given(arrays(bool, (9, 7)).filter(np.any))
def test_a_mask_is_traced_to_the_pixel(read, mask):
    footprint = read(png(np.pad(mask, 1)), pixel_size=2)
    rows, columns = np.indices(mask.shape) + 1.5
    assert footprint.area_m2 == 4 * mask.sum()
    assert (shapely.contains_xy(footprint.shape, 2 * columns, -2 * rows) == mask).all()


MASK = np.pad(np.ones((6, 8), bool), 2)
KINDS = {
    "0 and 1": MASK.astype(np.uint8),
    "16 bits": MASK.astype(np.uint16) * 65535,
    "palette": Image.fromarray(MASK).convert("RGB").quantize(2),
    "opaque RGBA": Image.fromarray(MASK).convert("RGBA"),
    "black on nothing": np.dstack([0 * MASK, 255 * MASK]).astype(np.uint8),
}


@pytest.mark.parametrize("kind", KINDS)
def test_masks_of_every_colour_type(read, kind):
    assert read(png(KINDS[kind]), pixel_size=50, units="cm").area_m2 == 12


def test_smoothed_edges_keep_the_area(read):
    ImageDraw.Draw(image := Image.new("L", (1600, 1600))).circle((800, 800), 640, 255)
    assert read(png(image.reduce(8)), pixel_size=0.125).area_m2 == approx(100 * pi, rel=3e-3)


def test_a_png_is_asked_for_what_it_does_not_say(read):
    with pytest.raises(Refusal, match="pixel_size: "):
        read(png(MASK))
    with pytest.raises(Refusal, match="solid: white reaches"):
        read(png(~MASK), pixel_size=1)
    assert [read(png(~MASK), pixel_size=1, solid=solid).area_m2 for solid in ("black", "white")] == [48, 72]


def test_png_damage_is_named(read):
    good = png(MASK)
    header = b"IHDR" + struct.pack(">II", 100_000, 100_000) + good[24:29]
    faults = {
        "damaged": good[:-20],
        "checksum": good[:45] + bytes([good[45] ^ 1]) + good[46:],
        "100000 x 100000 pixels": good[:12] + header + struct.pack(">I", zlib.crc32(header)) + good[33:],
        "all one colour": png(np.zeros((5, 5), bool)),
        "more than two tones": png(np.tile(np.arange(256, dtype=np.uint8), (50, 1))),
        "no PNG": b"\xff\xd8\xff\xe0",
    }
    for cause, data in faults.items():
        with pytest.raises(Refusal, match=cause):
            read(data, "mask.png", pixel_size=1)
