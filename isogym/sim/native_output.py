"""Keeping what native libraries print out of the terminal."""

import contextlib
import logging
import os
import sys
import tempfile
from collections.abc import Iterator

logger = logging.getLogger("isogym.engine")


@contextlib.contextmanager
def native_output_to_log() -> Iterator[None]:
    """What is written to the standard streams meanwhile goes to the "isogym.engine" logger, as debug lines."""
    sys.stdout.flush()
    sys.stderr.flush()
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as sink:
        saved = {stream: os.dup(stream) for stream in (1, 2)}
        try:
            for stream in saved:
                os.dup2(sink.fileno(), stream)
            yield
        finally:
            for stream, original in saved.items():
                os.dup2(original, stream)
                os.close(original)
            sink.seek(0)
            for line in sink:
                logger.debug(line.rstrip())
