"""Standard output and error that outlive their readers, as in `bt run study.yaml | head`."""

import errno
import io
import sys
from typing import Any


class _Pipe(io.FileIO):
    """What is written after the reader has gone is dropped, so the work and its status stand."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second is Windows' word for it
                raise
            return len(data)


def prepare_streams() -> None:
    if sys.stdout is sys.__stdout__ and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout = _prepared(sys.stdout)
    if sys.stderr is sys.__stderr__ and isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr = _prepared(sys.stderr)


def _prepared(stream: io.TextIOWrapper) -> io.TextIOWrapper:
    if not stream.isatty():
        pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
        stream = io.TextIOWrapper(pipe, stream.encoding, line_buffering=True)
    stream.reconfigure(errors="backslashreplace")  # a symbol may not fit the terminal's encoding
    return stream
