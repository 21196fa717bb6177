"""Tell whether compiler output is older than its pins, its model or `PYDEVMAP_FLAGS`.

Build tools do not watch the environment, and many Makefiles read no depfiles. So the wrapper has
its settings stored beside the records (csrc/driver/Settings.h).
"""

import mmap
import os
import re
import shlex
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote_to_bytes

_LINE = re.compile(rb"pydevmap-settings:([\w/.,:=%-]*);")
_SETTING = re.compile(rb"(\w+)=([^,:]*)(?::(\d{1,10}))?")


@dataclass(frozen=True)
class Setting:
    """One -fdevmap flag of a compile, with the checksum of the file that it names."""

    name: str
    value: str
    checksum: int | None = None


def parse_settings(content: bytes | mmap.mmap) -> set[Setting]:
    """The settings of all the compiles that went into `content`."""
    return {
        Setting(name.decode(), os.fsdecode(unquote_to_bytes(value)), int(crc) if crc else None)
        for line in _LINE.findall(content)
        for name, value, crc in _SETTING.findall(line)
    }


def _checksums(name: str, output: Path) -> set[int]:
    """Of the files that `name` may mean, since the compiler's working folder is not stored."""
    found = set()
    for path in {folder / name for folder in (Path.cwd(), *output.absolute().parents)}:
        try:
            if path.is_file():
                found.add(zlib.crc32(path.read_bytes()))
        except OSError:
            continue
    return found


def _asked_by_environment() -> Iterator[tuple[str, Setting]]:
    try:
        flags = shlex.split(os.environ.get("PYDEVMAP_FLAGS", ""))
    except ValueError:
        return
    for flag in flags:
        if match := re.fullmatch(
            r"-fdevmap(?:-(model|decisions|transfer|wgsize|items|launches|harmless))?=(.+)", flag
        ):
            yield flag, Setting(match[1] or "mode", match[2])


def why_stale(output: Path, built: set[Setting]) -> str | None:
    """The reason to compile `output` again, if there is one."""
    for setting in sorted(built, key=lambda each: each.value):
        if setting.checksum is not None:
            now = _checksums(setting.value, output)
            if now and setting.checksum not in now:
                return f"{setting.value} has changed since"
    if not any(setting.name == "mode" for setting in built):
        built = built | {Setting("mode", "annotate")}
    # The last flag of a name wins, except for models and harmless callees.
    asked = {
        (each.name, each.name in ("model", "harmless") and each.value): (flag, each)
        for flag, each in _asked_by_environment()
    }
    for flag, wanted in asked.values():
        same_file = _checksums(wanted.value, output)
        if not any(
            each.name == wanted.name and (each.value == wanted.value or each.checksum in same_file)
            for each in built
        ):
            return f"it was compiled without {flag}, which PYDEVMAP_FLAGS now holds"
    return None
