import pytest

from tests.support.commands import stand_in_report


@pytest.fixture
def quick_report(monkeypatch):
    """Drawing takes longer than all else in a small run, and has its own tests."""
    monkeypatch.setattr("markerfit.report.page.write_report", stand_in_report)


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
