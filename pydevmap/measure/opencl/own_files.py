"""Find, below the current folder, the files that a running program's kernels came from."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from pydevmap.data.kernel import Kernel, load
from pydevmap.toolchain.compiler import C_SUFFIXES
from pydevmap.toolchain.embedded import EmbeddedSource, read_embedded

_MOST_FOLDERS = 2000
_MOST_BYTES = 4 << 20
_MOST_HOSTS = 4
_KERNEL_NAME = re.compile(
    rb"(?:kernel\b[^;{}]{0,200}?\bvoid\s+(?:(?:__)?kernel\s+)?|\bvoid\s+(?:__)?kernel\s+)(\w+)"
)


def _plain(content: bytes) -> bytes:
    return content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").strip()


def _contents(suffixes: tuple[str, ...]) -> Iterator[tuple[Path, bytes]]:
    for folder, inner, files in islice(os.walk("."), _MOST_FOLDERS):
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        if folder.endswith(".kernels"):  # Earlier runs saved these.
            continue
        for path in sorted(Path(folder, name) for name in files if name.endswith(suffixes)):
            with suppress(OSError):
                if path.is_file() and path.stat().st_size <= _MOST_BYTES:
                    yield path, path.read_bytes()


class OwnFiles:
    """A pin names its kernel's file, so a row should name the one that the user builds."""

    def __init__(self) -> None:
        self._embedded: dict[tuple[Path, *tuple[str, ...]], list[Kernel]] = {}

    @cached_property
    def _by_content(self) -> dict[bytes, Path]:
        return {_plain(content): path for path, content in reversed([*_contents((".cl",))])}

    @cached_property
    def _hosts_by_name(self) -> dict[str, list[Path]]:
        hosts: dict[str, list[Path]] = {}
        for path, content in _contents(C_SUFFIXES):
            for name in set(_KERNEL_NAME.findall(content)):
                hosts.setdefault(name.decode(), []).append(path)
        return hosts

    def with_text(self, source: bytes) -> Path | None:
        return self._by_content.get(_plain(source))

    def _in_strings(self, host: Path, flags: Sequence[str]) -> list[Kernel]:
        def read(program: EmbeddedSource) -> list[Kernel]:
            found = load(program.path, program.flags, keep_ir=True)
            return [replace(k, file=str(host), line=program.line_in_host(k.line)) for k in found]

        if (host, *flags) not in self._embedded:
            self._embedded[host, *flags] = read_embedded(host, flags, read)[0]
        return self._embedded[host, *flags]

    def in_a_string(self, kernel: Kernel, flags: Sequence[str]) -> Kernel | None:
        """Return the same kernel as a C or C++ file holds it."""
        for host in self._hosts_by_name.get(kernel.name, [])[:_MOST_HOSTS]:
            for found in self._in_strings(host, flags):
                if (found.name, found.hash) == (kernel.name, kernel.hash):
                    return found
        return None
