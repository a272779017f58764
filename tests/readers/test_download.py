"""Accessions, against a server on loopback."""

import gzip
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from markerfit import InputError, read
from markerfit.readers.geo import download
from tests.support.files import GENES, assert_values, dataset, platform_file, said, series_matrix, small_table

TABLE = small_table()
FOLDER = "/series/GSE12nnn/GSE12345/matrix/"
MATRIX = FOLDER + "GSE12345_series_matrix.txt.gz"
WHOLE = gzip.compress(series_matrix(TABLE).encode())
SYMBOLS = platform_file({gene: gene.lower() for gene in GENES}).encode()


class Handler(BaseHTTPRequestHandler):
    """Gives each path's answers in turn, repeating the last: a status, a body, or (body, length)."""

    def do_GET(self):
        self.server.asked.append(self.path)
        answers = self.server.answers.get(self.path, [404])
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        if isinstance(answer, int):
            self.send_error(answer)
            return
        body, length = answer if isinstance(answer, tuple) else (answer, len(answer))
        self.send_response(200)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_arguments):
        pass


@pytest.fixture(autouse=True)
def geo(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.asked = {}, []
        server.address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("MARKERFIT_GEO_URL", server.address)
        monkeypatch.setenv("MARKERFIT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "WAITS", (0, 0, 0))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def cached():
    return sorted(path.name for path in download.cache_folder().glob("*"))


def test_a_series_comes_with_symbols_and_is_fetched_once(geo):
    geo.answers = {MATRIX: [WHOLE], "/platforms/GPLnnn/GPL1/annot/GPL1.annot.gz": [gzip.compress(SYMBOLS)]}
    cohort = read("gse12345")
    assert_values(cohort, TABLE)
    assert cohort.features["symbol"].tolist() == [gene.lower() for gene in GENES]
    geo.asked.clear()
    assert_values(read("GSE12345"), TABLE)
    assert geo.asked == []


def test_the_submitters_table_stands_in_for_a_missing_annotation(geo):
    geo.answers = {MATRIX: [WHOLE], "/query/acc.cgi?targ=self&acc=GPL1&form=text&view=full": [SYMBOLS]}
    assert read("GSE12345", collapse=True).expression.columns.tolist() == sorted(map(str.lower, GENES))


def test_values_are_read_without_symbols_unless_they_are_needed(geo):
    geo.answers = {MATRIX: [WHOLE]}
    assert "without gene symbols" in said(read("GSE12345"))
    with pytest.raises(InputError, match="Could not download GPL1"):
        read("GSE12345", collapse=True)


def test_a_data_set(geo):
    geo.answers = {"/datasets/GDSnnn/GDS507/soft/GDS507.soft.gz": [gzip.compress(dataset(TABLE).encode())]}
    assert_values(read("GDS507"), TABLE)


FAILURES = {
    "busy": 503,
    "too many": 429,
    "not found": 404,
    "web page": b"<html>Are you a robot?</html>",
    "short file": WHOLE[:-20],
    "dropped connection": (WHOLE[:50], len(WHOLE)),
    "whole gzip of half a file": gzip.compress(series_matrix(TABLE).encode()[:-60]),
    "nothing": b"",
}


@pytest.mark.parametrize("failure", FAILURES.values(), ids=FAILURES)
def test_a_failure_is_retried_and_never_cached(geo, failure):
    geo.answers = {MATRIX: [failure]}
    with pytest.raises(InputError, match=f"download {geo.address}{MATRIX} in a browser"):
        read("GSE12345")
    assert geo.asked.count(MATRIX) == 4
    assert cached() == []
    geo.answers = {MATRIX: [failure, failure, WHOLE]}
    assert_values(read("GSE12345"), TABLE)


def test_an_absurd_size_is_refused(geo):
    geo.answers = {MATRIX: [(b"x" * 70_000, 10**15)]}
    with pytest.raises(InputError, match="larger than the limit"):
        read("GSE12345")
    assert cached() == []


def test_several_platforms(geo):
    names = [f"GSE12345-GPL{number}_series_matrix.txt.gz" for number in (1, 97)]
    geo.answers = {FOLDER: ["".join(f'<a href="{name}">{name}</a>' for name in names).encode()]}
    geo.answers[FOLDER + names[0]] = [WHOLE]
    with pytest.raises(InputError, match=r"GPL1, GPL97.*--platform"):
        read("GSE12345")
    assert_values(read("GSE12345", platform="GPL1"), TABLE)
