"""GEO accessions: fetched once, checked, and kept in a cache."""

import os
import re
import time
from collections import deque
from pathlib import Path

import requests
from platformdirs import user_cache_path
from urllib3.exceptions import HTTPError as TransferError

from markerfit.errors import InputError
from markerfit.readers.geo.metadata import choose_platform
from markerfit.readers.text import open_text
from markerfit.runtime.events import announce, progress
from markerfit.runtime.files import atomic_path

FILES = "https://ftp.ncbi.nlm.nih.gov/geo"
QUERIES = "https://www.ncbi.nlm.nih.gov/geo"
WAITS = (1.0, 2.0, 4.0)
MAX_WAIT = 60.0
STALL_SECONDS = 60
MAX_DOWNLOAD = 20 << 30
MAX_LISTING = 1 << 20


class _Failure(Exception):
    """One failed attempt. ``wait`` is the pause that the server asked for."""

    def __init__(self, reason: str, status: int | None = None, wait: float = 0.0) -> None:
        super().__init__(reason)
        self.status, self.wait = status, wait


def cache_folder() -> Path:
    """Where downloads are kept."""
    return Path(os.environ.get("MARKERFIT_CACHE") or user_cache_path("markerfit")) / "geo"


def _base(default: str) -> str:
    return (os.environ.get("MARKERFIT_GEO_URL") or default).rstrip("/")


def _folder(kind: str, accession: str) -> str:
    stub = re.sub(r"\d{1,3}$", "nnn", accession)
    return f"{_base(FILES)}/{kind}/{stub}/{accession}"


def fetch(accession: str, platform: str | None = None) -> Path:
    """The file of a GSE, GDS or GPL accession, from the cache if it is there."""
    if accession.startswith("GDS"):
        return _cached(f"{_folder('datasets', accession)}/soft/", f"{accession}.soft.gz")
    if accession.startswith("GPL"):
        return _platform(accession)
    folder = f"{_folder('series', accession)}/matrix/"
    stems = [f"{accession}-{platform}", accession] if platform else [accession]
    names = [f"{stem}_series_matrix.txt.gz" for stem in stems]
    for name in names:
        if (cache_folder() / name).exists():
            return cache_folder() / name
    listed = _listing(folder)
    platforms = sorted(set(re.findall(rf"{accession}-(GPL\d+)_series_matrix\.txt\.gz", listed)))
    if platforms:
        chosen = choose_platform({name: name for name in platforms}, platform, accession)
        return _cached(folder, f"{accession}-{chosen}_series_matrix.txt.gz")
    if platform and not listed and (path := _cached_if_there(folder, names[0])):
        return path
    return _cached(folder, names[-1])


def _platform(accession: str) -> Path:
    """NCBI's own annotation where it exists, and otherwise the submitter's table."""
    table = cache_folder() / f"{accession}.txt"
    if table.exists():
        return table
    curated = _cached_if_there(f"{_folder('platforms', accession)}/annot/", f"{accession}.annot.gz")
    query = f"{_base(QUERIES)}/query/acc.cgi?targ=self&acc={accession}&form=text&view=full"
    return curated or _download(query, table)


def _cached(folder: str, name: str) -> Path:
    path = cache_folder() / name
    return path if path.exists() else _download(folder + name, path)


def _cached_if_there(folder: str, name: str) -> Path | None:
    """As :func:`_cached`, for a file that need not exist."""
    path = cache_folder() / name
    if not path.exists():
        try:
            _attempt(folder + name, path)
        except _Failure as failure:
            return None if failure.status == 404 else _download(folder + name, path)
    return path


def _listing(folder: str) -> str:
    """The folder's index page. Without it the usual name is tried, and reports its own failure."""
    try:
        with requests.get(folder, stream=True, timeout=STALL_SECONDS) as response:
            return (
                response.raw.read(MAX_LISTING, decode_content=True).decode("latin-1") if response.ok else ""
            )
    except (requests.RequestException, TransferError):
        return ""


def _download(url: str, path: Path) -> Path:
    """Try a few times: GEO also answers 403 and 404 in passing."""
    for wait in (*WAITS, None):
        try:
            _attempt(url, path)
            break
        except _Failure as failure:
            if wait is None:
                raise InputError(
                    f"Could not download {path.name}: {failure}. Check the accession (a private one cannot "
                    f"be fetched), or download {url} in a browser and give the file in its place."
                ) from failure
            announce(f"Downloading {path.name} failed ({failure}); trying again.")
            time.sleep(min(max(wait, failure.wait), MAX_WAIT))
    return path


def _attempt(url: str, path: Path) -> None:
    try:
        with requests.get(url, stream=True, timeout=STALL_SECONDS) as response:
            if not response.ok:
                pause = response.headers.get("Retry-After", "")
                status = response.status_code
                raise _Failure(
                    f"the server answered {status}", status, float(pause) if pause.isdigit() else 0
                )
            with atomic_path(path) as partial:
                _save(response, partial, path.name)
                _check(partial)
    except requests.RequestException as error:
        raise _Failure(f"the connection failed ({type(error).__name__})") from error
    except OSError as error:
        raise InputError(
            f"Cannot write to {path.parent} ({error.strerror}). Set MARKERFIT_CACHE to a folder with room."
        ) from error


def _save(response: requests.Response, path: Path, name: str) -> None:
    length = response.headers.get("Content-Length", "")
    total = int(length) if length.isdigit() else None
    with path.open("wb") as file, progress(f"Downloading {name}", total) as advance:
        for piece in response.iter_content(1 << 16):
            if max(total or 0, file.tell()) > MAX_DOWNLOAD:
                raise InputError(f"{response.url} is larger than the limit of {MAX_DOWNLOAD >> 30} GiB.")
            advance(file.write(piece))


def _check(path: Path) -> None:
    """Let only a whole GEO file into the cache."""
    try:
        with open_text(path, geo=True) as text:
            first = next(text, "")
            if not first.startswith(("!", "^")):
                raise _Failure("the server sent a web page and not the file")
            last = deque(text.chunks(), 1)
    except InputError as error:
        raise _Failure("the file arrived cut off or damaged") from error
    # Uncompressed, only its last line shows that a file is whole. The oldest data sets have no such line.
    unmarked = path.name.endswith(".soft.gz")
    if not unmarked and not (last and last[0].rstrip().lower().endswith("_table_end")):
        raise _Failure("the file arrived without a whole table")
