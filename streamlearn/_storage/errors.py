"""Errors of the file system, named for the file that the user knows."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def naming_file(name: str) -> Iterator[None]:
    """Put this name on an OSError, as a failed write names a draft, or no file at all."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, name) from None
