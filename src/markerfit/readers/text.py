"""A file, compressed or not, as a stream of whole lines."""

import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO

from charset_normalizer import from_bytes
from xopen import xopen

from markerfit.errors import InputError
from markerfit.runtime.events import progress
from markerfit.runtime.threads import available_threads

CHUNK = 1 << 20
ENCODING_SAMPLE = 1 << 22
LARGE_FILE = 1 << 23
MAX_LINE = 1 << 28


class Text:
    """Lines, one at a time or many at once. Every line ends with LF alone."""

    def __init__(self, stream: TextIO, name: str, on_read: Callable[[], None] = lambda: None) -> None:
        self.name = name
        self._stream = stream
        self._on_read = on_read
        self._buffer = ""
        self._position = 0

    def _fill(self) -> bool:
        """Make sure that a line is waiting; False at the end of the file."""
        if self._position == len(self._buffer):
            text, rest = self._stream.read(CHUNK), self._stream.readline(MAX_LINE)
            if len(rest) == MAX_LINE:
                raise InputError(f"{self.name} has a line of over {MAX_LINE:,} characters. Is it a table?")
            text += rest
            if "\0" in text:
                raise InputError(f"{self.name} is damaged: it holds NUL bytes. Save or download it again.")
            if text and not text.endswith("\n"):
                text += "\n"
            self._buffer, self._position = text.replace("\r\n", "\n") if "\r" in text else text, 0
            self._on_read()
        return self._position < len(self._buffer)

    def __iter__(self) -> "Text":
        return self

    def __next__(self) -> str:
        """The next line, without its end."""
        if not self._fill():
            raise StopIteration
        start, self._position = self._position, self._buffer.index("\n", self._position) + 1
        return self._buffer[start : self._position - 1]

    def put_back(self, lines: list[str]) -> None:
        """Have these lines read next."""
        self._buffer, self._position = "\n".join([*lines, self._buffer[self._position :]]), 0

    def chunks(self, until: str | None = None) -> Iterator[str]:
        """Runs of lines, up to the end or to a line that starts with ``until``, which stays unread."""
        while self._fill() and not (until and self._buffer.startswith(until, self._position)):
            stop = len(self._buffer)
            if until and self._buffer.find(until[0], self._position) >= 0:  # one character is found faster
                stop = self._buffer.find("\n" + until, self._position) + 1 or stop
            start, self._position = self._position, stop
            yield self._buffer[start:stop]


@contextmanager
def _unpacked(path: Path, threads: int = 0) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The file, and its content decompressed."""
    try:
        with path.open("rb") as raw:
            # Nameless, so that xopen goes by the content: browsers unpack a download and keep its ".gz".
            raw.raw.name = ""  # type: ignore[attr-defined]
            with xopen(raw, "rb", threads=threads if raw.peek(2)[:2] == b"\x1f\x8b" else 0) as stream:
                yield raw, stream
    except (PermissionError, FileNotFoundError, IsADirectoryError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the name and permissions.") from error
    except Exception as error:
        # Each decompressor has an error class of its own, and which one runs is xopen's choice.
        theirs = type(error).__name__ in ("IsalError", "error", "ZstdError")
        if theirs or isinstance(error, OSError | EOFError | zlib.error | lzma.LZMAError):
            raise InputError(f"{path} is cut off or damaged ({error}). Download or copy it again.") from error
        raise


def first_bytes(path: Path, count: int) -> bytes:
    """The start of a file, decompressed."""
    with _unpacked(path) as (_, stream):
        return stream.read(count)


def first_text(path: Path, count: int) -> tuple[str, str]:
    """The first ``count`` bytes as text, and its encoding: UTF-8, UTF-16 or a Western single-byte one."""
    start = first_bytes(path, count)
    if len(start) == count:
        start = start.rstrip(bytes(range(128, 256)))  # a character that the sample cut in two
    encodings = ["utf_8", "utf_16", "cp1252", "latin_1"]
    match = from_bytes(start, cp_isolation=encodings, threshold=1.0, preemptive_behaviour=False).best()
    if match is None or "\0" in str(match):
        raise InputError(
            f"{path} is not text, nor any other format that markerfit reads. Save it as CSV or TSV in UTF-8."
        )
    return str(match), "utf_8_sig" if match.encoding == "utf_8" else match.encoding


@contextmanager
def open_text(path: Path) -> Iterator[Text]:
    """Open a text file, and report progress on a large one."""
    sample, encoding = first_text(path, ENCODING_SAMPLE)
    # A lone CR is content, unless the file has no other line end.
    newline = "\n" if "\n" in sample.rstrip() else None
    del sample
    size = path.stat().st_size
    with _unpacked(path, int(size > LARGE_FILE and available_threads() > 1)) as (raw, stream):
        lines = io.TextIOWrapper(stream, encoding, errors="replace", newline=newline)
        if size <= LARGE_FILE:
            yield Text(lines, str(path))
            return
        with progress(f"Reading {path.name}", size) as advance:
            done = 0

            def report() -> None:
                nonlocal done
                position = raw.tell()
                advance(position - done)
                done = position

            yield Text(lines, str(path), report)
