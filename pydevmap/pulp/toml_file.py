"""Read the small TOML files that describe a cluster and its energy."""

import tomllib
from pathlib import Path
from typing import Any

from pydevmap.data.text import read_text
from pydevmap.errors import PydevmapError

_MAX_FILE_BYTES = 1 << 20


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, _MAX_FILE_BYTES))
    except (ValueError, RecursionError) as error:
        raise PydevmapError(f"{path}: not a TOML file: {error}") from error
