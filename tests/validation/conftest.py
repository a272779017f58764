import pytest

from tests.support.classifiers import Recording


@pytest.fixture
def fits(monkeypatch):
    """What every fit of a ``Recording`` classifier is given during the test."""
    monkeypatch.setattr(Recording, "fits", [])
    return Recording.fits
