import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.stats import rankdata

from markerfit.preprocess.rma import ArrayProbes, ChipLayout, ProbeData
from markerfit.preprocess.rma_polish import probe_effects
from tests.support.affymetrix import simulated_chip


def probe_data(images):
    layout = ChipLayout("Tiny", 41, 30, ("a", "b", "c"), np.array([400, 430, 400]), np.arange(1230))
    return ProbeData(layout, tuple(ArrayProbes.from_intensities(image.ravel()) for image in images))


def polished(table):
    """Each array's value for one probes x arrays table, by the textbook loop."""
    table, by_probe, by_array, previous = table.copy(), 0, 0, 0
    for _ in range(10):
        step = np.median(table, axis=1)
        table, by_probe = table - step[:, None], by_probe + step
        step = np.median(table, axis=0)
        table, by_array = table - step, by_array + step
        total = np.abs(table).sum()
        if total == 0 or abs(1 - previous / total) < 0.01:
            break
        previous = total
    return by_array + np.median(by_probe)


@given(
    arrays(
        float,
        array_shapes(min_dims=3, max_dims=3, max_side=7),
        elements=st.integers(0, 50),
        fill=st.nothing(),
    )
)
def test_probe_effects_give_the_polished_values(values):
    expected = [polished(table) for table in values.transpose(1, 2, 0)]
    np.testing.assert_allclose(
        np.median(values - probe_effects(values.copy()), axis=2).T, expected, atol=1e-9
    )


def test_ties_take_the_target_at_their_mean_rank():
    image = simulated_chip()[0][0].ravel()
    array, target = ArrayProbes.from_intensities(image), np.linspace(1, 9, len(image)) ** 3
    expected = np.interp(rankdata(image) - 1, np.arange(len(image)), target)
    np.testing.assert_allclose(2 ** array.normalised(target)[array.codes], expected)


def test_freezing_on_some_rows_learns_nothing_from_the_others():
    images = simulated_chip()[0]
    frozen, alone = probe_data(images).freeze([0, 2, 3]), probe_data(images[[0, 2, 3]]).freeze()
    np.testing.assert_array_equal(frozen.target, alone.target)
    np.testing.assert_array_equal(frozen.probe_effects, alone.probe_effects)
    np.testing.assert_array_equal(
        frozen.summarise(probe_data(images))[4:], alone.summarise(probe_data(images[4:]))
    )


def test_parts_that_do_not_fit_together_are_refused():
    probes = probe_data(simulated_chip()[0])
    frozen = probes.freeze()
    with pytest.raises(ValueError, match="one effect a probe"):
        replace(frozen, target=frozen.target[1:])
    with pytest.raises(ValueError, match="outside the chip"):
        replace(frozen.layout, rows=29)
    with pytest.raises(ValueError, match="another chip layout"):
        frozen.summarise(replace(probes, layout=replace(probes.layout, cells=probes.layout.cells[::-1])))


def test_a_model_can_load_without_the_heavy_libraries():
    code = "import sys, markerfit.preprocess.rma; print(*{'numba', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
