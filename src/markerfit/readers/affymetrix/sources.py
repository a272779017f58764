"""Where CEL files come from: one file, a folder, or a tar that is read without being unpacked."""

import io
import re
import tarfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from xopen import xopen

from markerfit.errors import InputError, listing
from markerfit.readers.compressed import blaming, first_bytes
from markerfit.runtime.limits import check_size

SNIFFED_BYTES = tarfile.BLOCKSIZE
CEL_SUFFIX = re.compile(r"\.cel(\.(gz|bz2|xz))?$", re.IGNORECASE)
ACCESSION = re.compile(r"GSM\d+(?![a-z\d])", re.IGNORECASE)


@dataclass(frozen=True)
class CelFile:
    """A file's own name, its name in messages, and a function that gives up to so many stored bytes."""

    name: str
    place: str
    stored: Callable[[int], bytes]

    def fetch(self, limit: int) -> Callable[[], bytes]:
        """Read now, in the order that a tar needs, and leave unpacking ``limit`` bytes to any thread."""
        with blaming(self.place, ValueError, tarfile.TarError):
            # Decompressors read ahead, and bzip2 by whole blocks.
            return partial(self._unpack, self.stored(2 * limit), limit)

    def _unpack(self, stored: bytes, limit: int) -> bytes:
        with blaming(self.place, ValueError), xopen(io.BytesIO(stored), "rb", threads=0) as content:
            return content.read(limit)


def looks_like_tar(start: bytes) -> bool:
    """Whether these first bytes are a tar header."""
    return start[257:262] == b"ustar"


@contextmanager
def cel_files(path: Path) -> Iterator[tuple[list[CelFile], list[Path]]]:
    """The CEL files at ``path`` in their stored order, and the files on disk behind them."""
    if path.is_dir():
        with blaming(path):
            paths = sorted(file for file in path.iterdir() if _is_cel_name(file.name) and not file.is_dir())
        yield _some([_on_disk(file) for file in paths], path), paths
    elif looks_like_tar(first_bytes(path, SNIFFED_BYTES)):
        with ExitStack() as stack:
            with blaming(path, ValueError, tarfile.TarError):
                files = _in_tar(stack.enter_context(tarfile.open(path)), path)
            yield _some(files, path), [path]
    else:
        yield [_on_disk(path)], [path]


def sample_ids(files: list[CelFile]) -> list[str]:
    """Each file's GSM accession if it is the only one with it, or else its name less the suffixes."""
    stems = [CEL_SUFFIX.sub("", file.name) for file in files]
    short = [found[0].upper() if (found := ACCESSION.match(stem)) else stem for stem in stems]
    uses = Counter(short)
    ids = [name if uses[name] == 1 else stem for name, stem in zip(short, stems, strict=True)]
    uses = Counter(ids)
    if clashing := [file.place for file, name in zip(files, ids, strict=True) if uses[name] > 1]:
        raise InputError(f"{listing(clashing)} would share a sample name. Keep one copy, or rename them.")
    return ids


def _is_cel_name(name: str) -> bool:
    """macOS leaves a hidden ``._`` twin beside each file that it copies."""
    return bool(CEL_SUFFIX.search(name)) and not name.startswith(".")


def _some(files: list[CelFile], path: Path) -> list[CelFile]:
    if not files:
        raise InputError(
            f"{path} holds no .CEL or .CEL.gz files. Give the data file, or the CEL files' folder."
        )
    check_size(len(files), 1, str(path))
    return files


def _on_disk(path: Path) -> CelFile:
    def stored(limit: int) -> bytes:
        with path.open("rb") as stream:
            return stream.read(limit)

    return CelFile(path.name, str(path), stored)


def _in_tar(archive: tarfile.TarFile, path: Path) -> list[CelFile]:
    def stored(member: tarfile.TarInfo, limit: int) -> bytes:
        stream = archive.extractfile(member)
        return stream.read(limit) if stream else b""

    members = [(PurePosixPath(member.name).name, member) for member in archive if member.isfile()]
    # At a missing or broken header, tarfile stops as if at the end, and arrays would be lost unnoticed.
    archive.fileobj.seek(archive.offset)
    if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise ValueError(f"it breaks off after {len(members):,} files")
    return [
        CelFile(name, f"{member.name} in {path}", partial(stored, member))
        for name, member in members
        if _is_cel_name(name)
    ]
