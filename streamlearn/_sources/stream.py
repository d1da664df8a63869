"""A file or pipe as UTF-8 lines that end in LF, whatever its compression and encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import select
import stat
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .batch import Mark, changed
from .options import MAX_LINE_BYTES, InputError, Stopped

BLOCK_BYTES = 2 * 2**20
_PIECE_BYTES = 2**20  # stays in the processor's cache from one pass over it to the next
_POLL_SECONDS = 0.05

_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[Any], Callable[[int], bytes]]] = {
    (b"\x1f\x8b",): lambda raw: gzip.GzipFile(fileobj=raw).read1,
    (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"): lambda raw: (
        pa.CompressedInputStream(raw, "zstd").read
    ),
    (b"\xfd7zXZ",): lambda raw: lzma.LZMAFile(raw).read1,  # noqa: SIM115
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): lambda raw: bz2.BZ2File(raw).read1,
}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a spreadsheet; unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "a spreadsheet; save it as CSV",
    b"PAR1\x15": "Parquet, which must be a plain file, not piped or compressed",
}


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("streamlearn.cp1252", _as_cp1252)


def count_lines(data: bytes | memoryview) -> int:
    text = np.frombuffer(data, np.uint8)
    pieces = (text[start : start + _PIECE_BYTES] for start in range(0, len(text), _PIECE_BYTES))
    return sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces)


def matches_whole(data: bytes, pattern: str) -> bool:
    return pc.match_substring_regex(pa.scalar(data, pa.large_binary()), f"^(?:{pattern})$").as_py()


def line_offset(data: bytes, lines: int) -> int:
    """The length of the first `lines` lines."""
    start = 0
    while len(data) - start > _PIECE_BYTES:  # counting is far quicker than finding
        if (n_ends := count_lines(memoryview(data)[start : start + _PIECE_BYTES])) >= lines:
            break
        start, lines = start + _PIECE_BYTES, lines - n_ends
    if lines == 0:
        return 0
    ends = np.flatnonzero(np.frombuffer(data, np.uint8)[start:][:_PIECE_BYTES] == ord("\n"))
    return start + int(ends[lines - 1]) + 1 if lines <= len(ends) else len(data)


class _RawInput(io.RawIOBase):
    """Reads return what has arrived, and a wait can be stopped."""

    def __init__(self, path: str, stop: Event) -> None:
        self._file = io.FileIO(sys.stdin.fileno(), closefd=False) if path == "-" else _open(path)
        self._stop = stop
        self.is_pipe = not stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)
        self.unread = b""
        self.bytes_done = 0

    def ready(self, seconds: float) -> bool:
        if self.unread or not self.is_pipe or sys.platform == "win32":
            return True
        return bool(select.select([self._file], [], [], seconds)[0])

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if self.unread:
            data, self.unread = self.unread[:size], self.unread[size:]
            return data
        while not self._stop.is_set():
            if self.ready(_POLL_SECONDS) and (data := self._file.read(size)) is not None:
                self.bytes_done += len(data)
                return data
        raise Stopped

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()
        super().close()


def _open(path: str) -> io.FileIO:
    # Opening a named pipe would otherwise wait for a writer, deaf to a stop request.
    no_wait = getattr(os, "O_NONBLOCK", 0) if Path(path).is_fifo() else 0
    return io.FileIO(path, opener=lambda name, flags: os.open(name, flags | no_wait))


def _detect_encoding(head: bytes) -> str | None:
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    for encoding, high_bytes in (("utf-16-le", head[1:200:2]), ("utf-16-be", head[0:200:2])):
        if high_bytes.count(0) > len(high_bytes) / 2:
            return encoding
    return None


class LineStream:
    """`lines()` shows the whole lines at hand; `fill` adds to them and `consume` drops them."""

    def __init__(self, path: str, name: str, encoding: str | None, stop: Event) -> None:
        self.name = name
        self.raw = _RawInput(path, stop)
        self.encoding = encoding
        self.keeps_crc = True  # if not it stays 0, and its marks cannot be resumed from
        self.block_bytes = BLOCK_BYTES
        self.ended = False
        self.lacked_line_end = False
        self.offset, self.line, self.crc = 0, 1, 0  # of the start of the buffer
        self.failure: InputError | None = None  # raised once the lines before it have been read
        self._buffer = b""  # whole lines
        self._unfinished = b""  # the line after them, which has no end yet
        self._after_cr = False
        self._read: Callable[[int], bytes] | None = None
        self._decoder: codecs.IncrementalDecoder | None = None

    def lines(self) -> bytes:
        return self._buffer

    def block(self) -> bytes:
        """The lines at hand, or about a block of them if they have piled up."""
        if len(self._buffer) < 2 * self.block_bytes:
            return self._buffer
        return self._buffer[: self._buffer.index(b"\n", self.block_bytes) + 1]

    def lengthen_blocks(self) -> None:
        """For rows so quick to parse that the cost of each batch counts. They grow by degrees."""
        self.block_bytes = min(max(BLOCK_BYTES, self.offset // 4), 4 * BLOCK_BYTES)

    def fill(self) -> None:
        """Wait for more input, and take up to a block of what has arrived."""
        if self.failure:
            raise self.failure
        parts, size = [self._unfinished], 0
        while not self.ended and size < self.block_bytes and (not size or self.raw.ready(0)):
            try:
                parts.append(self._next_piece(min(self.block_bytes - size, _PIECE_BYTES)))
            except (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError) as error:
                hint = "; check --encoding" * isinstance(error, UnicodeError)
                self.failure = InputError(f"{self.name} is damaged or cut short: {error}{hint}")
                self.ended = False
                break
            size += len(parts[-1])
        self._take(parts)
        if len(self._unfinished) > MAX_LINE_BYTES:
            where = f"{self.name}, line {self.line + count_lines(self._buffer)}"
            self.failure = InputError(f"{where}: longer than {MAX_LINE_BYTES >> 20} MiB")
            self.ended = False
        elif self.ended and self._unfinished:
            self.lacked_line_end = True
            self._take([self._unfinished, b"\n"])

    def _take(self, parts: list[bytes]) -> None:
        """Adds the whole lines among these parts. Joining frees the GIL only for `bytes`."""
        rest = []
        while parts and not (end := parts[-1].rfind(b"\n") + 1):
            rest.append(parts.pop())
        if parts:
            rest.append(parts[-1][end:])
            self._buffer = b"".join([self._buffer, *parts[:-1], parts[-1][:end]])
        self._unfinished = b"".join(reversed(rest))

    def fill_before(self, deadline: float) -> bool:
        """As `fill`, but False if there is nothing more, or a pipe has nothing by the deadline."""
        if self.ended or self.failure:
            return False
        seconds = deadline - time.monotonic()
        if self.raw.is_pipe and (seconds <= 0 or not self.raw.ready(seconds)):
            return False
        self.fill()
        return True

    def consume(self, size: int) -> None:
        gone, self._buffer = self._buffer[:size], self._buffer[size:]
        self.offset += len(gone)
        self.line += count_lines(gone)
        self.crc = self.checksum(gone, self.crc)

    def checksum(self, data: bytes | memoryview, crc: int) -> int:
        """Of this data, after that whose checksum is `crc`."""
        return zlib.crc32(data, crc) if self.keeps_crc else 0

    def skip_to(self, mark: Mark) -> None:
        """Pass over what was read before, checking that every byte is the same."""
        while self.offset < mark["offset"] and (self._buffer or not self.ended):
            self.consume(min(len(self.lines()), mark["offset"] - self.offset))
            if self.offset < mark["offset"]:
                self.fill()
        if (self.offset, self.crc) != (mark["offset"], mark["crc"]):
            raise changed(self.name)

    def _next_piece(self, size: int) -> bytes:
        self._read = self._read or self._unpack()
        data = self._read(size if self._decoder else max(size, 256))
        self.ended = not data
        self._decoder = self._decoder or self._choose_decoder(data)
        if self.encoding or not data.isascii() or self._decoder.getstate()[0]:
            data = self._decoder.decode(data, self.ended).replace("\ufeff", "").encode()
        if not data:
            return data
        if self._after_cr:
            data = data.removeprefix(b"\n")
        self._after_cr = data.endswith(b"\r")
        return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data

    def _unpack(self) -> Callable[[int], bytes]:
        head = b""
        while len(head) < 8 and b"\n" not in head and (more := self.raw.read(4096)):
            head += more
        self.raw.unread = head
        for magic, decompressor in _DECOMPRESSORS.items():
            if head.startswith(magic):
                return decompressor(self.raw)
        return self.raw.read

    def _choose_decoder(self, head: bytes) -> codecs.IncrementalDecoder:
        for magic, what in _NOT_TEXT.items():
            if head.startswith(magic):
                raise InputError(f"{self.name} is {what}")
        self.encoding = self.encoding or _detect_encoding(head)
        if self.encoding:
            return codecs.getincrementaldecoder(self.encoding)()
        if sum(byte < 9 for byte in head[:1024]) > 12 and head[:1024].count(0) > 1:
            raise InputError(f"{self.name} is not text; if it is, give --encoding")
        return codecs.getincrementaldecoder("utf-8")("streamlearn.cp1252")
