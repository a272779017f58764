import gzip
import struct
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from markerfit.errors import InputError
from markerfit.readers.affymetrix import cel
from markerfit.readers.affymetrix.cdf import read_cdf
from markerfit.readers.affymetrix.header import Header, scan_date
from tests.support.affymetrix import binary_cdf, binary_cel, calvin_cel, text_cdf, text_cel

CEL_WRITERS = {
    "text": text_cel,
    "crlf": partial(text_cel, newline="\r\n"),
    "v4": binary_cel,
    "calvin": calvin_cel,
}
CDF_WRITERS = {"text": text_cdf, "crlf": partial(text_cdf, newline="\r\n"), "binary": binary_cdf}
each_cel = pytest.mark.parametrize("write", CEL_WRITERS.values(), ids=CEL_WRITERS)
each_cdf = pytest.mark.parametrize("write", CDF_WRITERS.values(), ids=CDF_WRITERS)

IMAGE = np.arange(1.0, 13).reshape(3, 4)
PROBE_SETS = {"a_at": [5, 11, 2], "b_at": [7]}
NAMES = st.text("abAB01_-/=[", min_size=1, max_size=20)
EDITS = st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), min_size=1, max_size=4)


def parse(content):
    header = cel.read_header(content, "x.CEL")
    return header, cel.read_intensities(content, header, "x.CEL")


def edited(content, edits):
    content = bytearray(content)
    for place, byte in edits:
        content[int(place * len(content))] = byte
    return bytes(content)


def result_or_message(read, content):
    try:
        return read(content)
    except InputError as error:
        return str(error)


@pytest.fixture(scope="module")
def parse_cdf(tmp_path_factory):
    path = tmp_path_factory.mktemp("cdf") / "x.CDF"

    def read(content):
        path.write_bytes(content)
        return read_cdf(path)

    return read


@each_cel
@given(arrays("f4", array_shapes(min_dims=2, max_dims=2), elements=st.floats(0, 65535, width=32)), NAMES)
def test_a_cel_file_gives_back_its_image(write, image, chip):
    header, intensities = parse(write(image, chip))
    assert header == Header(chip, image.shape[1], image.shape[0], "2005-03-04")
    np.testing.assert_array_equal(intensities, image.ravel())


@each_cel
def test_every_cut_that_loses_cells_is_refused(write):
    content = write(IMAGE)
    end = content.rindex(b"12.0") + 4 if content.startswith(b"[CEL]") else len(content) - 1
    for length in range(end + 1):
        with pytest.raises(InputError, match=r"x\.CEL"):
            parse(content[:length])


@each_cel
@settings(max_examples=200)
@given(EDITS)
def test_a_corrupt_cel_file_is_refused_or_still_whole(write, edits):
    found = result_or_message(parse, edited(write(IMAGE), edits))
    assert "x.CEL" in found if isinstance(found, str) else found[1].shape == (12,)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (text_cel(IMAGE).replace(b"Cols=4", b"Cols=2000000000"), "claims 2,000,000,000 x 3 cells"),
        (text_cel(IMAGE).replace(b"Cols=4", b"Cols=5"), "12 intensities"),
        (text_cel(IMAGE).replace(b"  3\t  2", b"  2\t  2"), "x=3, y=2"),
        (text_cel(IMAGE).replace(b"  3\t  2", b"  4\t  2"), "outside"),
        (binary_cel(IMAGE).replace(struct.pack("<i", 12), struct.pack("<i", 2**31 - 1), 1), "no room"),
        (binary_cel(np.where(IMAGE == 6, np.nan, IMAGE)), "x=1, y=1"),
        (binary_cel(IMAGE) + bytes(2**21), "too long"),
        (calvin_cel(IMAGE).replace(struct.pack(">i12x", 4), struct.pack(">i12x", 2**30)), "claims"),
        (calvin_cel(IMAGE).replace(b"-intensity", b"-multidata"), "not one channel"),
        (b"<html>Not found</html>", "not a text, binary or Command Console"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_is_named(content, cause):
    with pytest.raises(InputError, match=cause):
        parse(content)


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("2.0 02/25/ 0 10:35:25", "2000-02-25"),
        ("12/01/98 9:05:00", "1998-12-01"),
        ("13/45/01 10:00:00", None),
    ],
)
def test_scan_dates(text, day):
    assert scan_date(text) == day


@each_cdf
@given(st.tuples(st.integers(1, 300), st.integers(1, 300)), st.data())
def test_a_cdf_gives_back_its_perfect_matches(parse_cdf, write, shape, data):
    cells = st.lists(st.integers(0, shape[0] * shape[1] - 1), min_size=1, max_size=5)
    probe_sets = data.draw(st.dictionaries(NAMES, cells, min_size=1, max_size=5))
    layout = parse_cdf(gzip.compress(write(shape, probe_sets)))
    assert (layout.rows, layout.cols) == shape
    members = (part.tolist() for part in np.split(layout.cells, layout.sizes.cumsum()[:-1]))
    assert dict(zip(layout.probe_sets, members, strict=True)) == probe_sets


@each_cdf
def test_every_cut_that_loses_probes_is_refused(parse_cdf, write):
    content = write((3, 4), PROBE_SETS)
    for length in range(content.rindex(b"Cell2=") if content.startswith(b"[CDF]") else len(content)):
        with pytest.raises(InputError, match=r"x\.CDF"):
            parse_cdf(content[:length])


@each_cdf
@settings(max_examples=200)
@given(EDITS)
def test_a_corrupt_cdf_is_refused_or_still_on_its_chip(parse_cdf, write, edits):
    found = result_or_message(parse_cdf, edited(write((3, 4), PROBE_SETS), edits))
    assert "x.CDF" in found if isinstance(found, str) else found.cells.max() < found.cols * found.rows


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (struct.pack("<iiHHiii", 67, 4, 4, 3, 1, 0, 0), "version 4"),
        (struct.pack("<iiHHiii", 67, 1, 4, 3, 2**31 - 1, 0, 0), "no room"),
        (struct.pack("<iiHHiii", 67, 1, 65535, 65535, 1, 0, 0), "claims 65,535 x 65,535"),
        (binary_cdf((3, 4), {}), "no expression probe sets"),
        (text_cdf((3, 4), {}), "no expression probe sets"),
        (text_cdf((3, 4), {"a": [12]}), "outside"),
        (text_cdf((3, 4), PROBE_SETS).replace(b"b_at", b"a_at"), "'a_at' more than once"),
        (b"CDF\x01 a netCDF file", "not a CDF file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_is_named_for_a_cdf(parse_cdf, content, cause):
    with pytest.raises(InputError, match=cause):
        parse_cdf(content)
