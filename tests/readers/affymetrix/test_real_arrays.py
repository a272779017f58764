"""Published CEL and CDF files against the values that Bioconductor reads from them."""

import re

import numpy as np
import pandas as pd
import pytest

from markerfit.errors import InputError
from markerfit.readers.affymetrix.api import is_cel_input, read_cel
from markerfit.readers.affymetrix.cdf import read_cdf
from tests.support.data import REAL_DATA, real

MANIFEST = REAL_DATA / "formats/MANIFEST.tsv"
ROWS = [line.split("\t") for line in MANIFEST.read_text("utf-8").splitlines()] if MANIFEST.exists() else []


def listed(folder):
    return [pytest.param(row[0], row[-1], id=row[0]) for row in ROWS if row[0].startswith(folder)]


@pytest.mark.parametrize(("name", "expected"), listed("cel/"))
def test_cel_files(name, expected):
    path = real(f"formats/{name}")
    assert is_cel_input(path)
    if "refuses" in expected:
        with pytest.raises(InputError, match=r"[BC]CEL file, a rare variant"):
            read_cel(path)
        return
    cohort = read_cel(path)
    chip, cols, rows = re.search(r"chip (\S+); (\d+) cols x (\d+) rows", expected).groups()
    image = cohort.expression.to_numpy().reshape(int(rows), int(cols))
    numbers = [float(number) for number in re.findall(r"(?:\)|sum)=([\d.]+)", expected)]
    assert cohort.samples["chip"].item() == chip
    assert cohort.samples["scan_date"].notna().all()
    assert [image[0, 0], image[0, 1], image[1, 0], image.sum()] == pytest.approx(numbers, abs=0.051)


@pytest.mark.parametrize(("name", "expected"), listed("cdf/"))
def test_cdf_files(name, expected):
    layout = read_cdf(real(f"formats/{name}"))
    n_sets, n_cells, probe_set, first = re.search(
        r"(\d+) probe sets; (\d+) PM cells; (\S+) .* (\d+)", expected
    ).groups()
    assert (len(layout.probe_sets), len(layout.cells)) == (int(n_sets), int(n_cells))
    assert layout.cells[layout.sizes[: layout.probe_sets.index(probe_set)].sum()] == int(first)


@pytest.mark.parametrize(
    ("data", "cdf", "expected"),
    [
        ("derived/GSE0_RAW.tar", "cdf/Test3.text.CDF", "Test3"),
        ("derived/GSE0_RAW.tar", "cdf/Test3.xda.CDF", "Test3"),
        ("cel/other/Hu6800_T1_r1.calvin.CEL.gz", "cdf/Hu6800.CDF.gz", "Hu6800_single"),
        ("cel/GSE21785", "derived/HG-U133A.rebuilt.CDF.gz", "GSE21785"),
    ],
)
def test_rma_equals_r(data, cdf, expected):
    found = read_cel(real(f"formats/{data}"), cdf=real(f"formats/{cdf}")).expression
    from_r = pd.read_csv(real(f"formats/expected/rma_{expected}.tsv.gz"), sep="\t", index_col=0).T
    assert found.shape == from_r.shape
    np.testing.assert_allclose(found[from_r.columns], from_r, rtol=0, atol=1e-6)
