"""Read text as editors and spreadsheets save it."""

import codecs
import json
import os
import warnings
from contextlib import suppress
from pathlib import Path

from pydevmap.errors import PydevmapError, PydevmapWarning

MAX_BYTES = 512 << 20

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Read each byte that is not UTF-8 alone: one file may hold file names of both encodings."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "surrogateescape"), error.end


codecs.register_error("pydevmap-cp1252", _as_windows_1252)


def read_text(path: str | os.PathLike[str], max_bytes: int = MAX_BYTES) -> str:
    """Return a file in UTF-8, UTF-16, UTF-32 or Windows-1252 as text, with its own line ends."""
    try:
        with Path(path).open("rb") as file:
            known_size = os.fstat(file.fileno()).st_size
            data = b"" if known_size > max_bytes else file.read(max_bytes + 1)
    except OSError as error:
        raise PydevmapError(f"{path}: {error.strerror}") from error
    if max(known_size, len(data)) > max_bytes:
        raise PydevmapError(f"{path}: larger than the limit of {max_bytes >> 20} MiB")
    if data.startswith(_WORKBOOKS):
        raise PydevmapError(f"{path}: a workbook or an archive, not text: save it as CSV")
    encoding = json.detect_encoding(data)  # Tells the forms of Unicode apart, in any text.
    with suppress(UnicodeDecodeError):
        text = data.decode(encoding, "pydevmap-cp1252" if "utf-8" in encoding else "strict")
        if "\0" not in text:
            if text != data.decode(encoding, "ignore"):
                cause = f"{path}: not UTF-8, so it is read as Windows-1252"
                warnings.warn(cause, PydevmapWarning, stacklevel=1)
            # DOS ends a file with ^Z, and joining files leaves their marks in the middle.
            return text.replace("\ufeff", "").removesuffix("\x1a")
    raise PydevmapError(f"{path}: not a text file: save it as UTF-8")


def printable(text: str) -> str:
    """Spell out what a terminal or a page would obey or hide: names come from users' files."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
