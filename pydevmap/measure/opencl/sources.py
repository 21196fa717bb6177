"""Read the kernels that a program built, from the sources that the layer saw."""

import hashlib
import re
from pathlib import Path
from typing import NamedTuple

from pydevmap.atomic import write_atomically
from pydevmap.data.kernel import Kernel, load
from pydevmap.errors import PydevmapError
from pydevmap.measure.opencl.journal import Build, Journal, Key
from pydevmap.measure.opencl.options import anchored, for_clang, split_options
from pydevmap.measure.opencl.own_files import OwnFiles

# Drivers define this macro, and some take a newer language than the standard's default.
_LANGUAGES = (
    ["-D__OPENCL_VERSION__=120"],
    ["-D__OPENCL_VERSION__=300", "-cl-std=CL3.0"],
    ["-D__OPENCL_VERSION__=200", "-cl-std=CL2.0"],
)


class Reading(NamedTuple):
    kernel: Kernel
    path: Path
    flags: list[str]


class Sources:
    """A source that is not the text of one of the user's `.cl` files is saved in `folder`."""

    def __init__(self, folder: Path, program: str) -> None:
        self._folder, self._stem = folder, re.sub(r"[^\w.-]", "_", program)
        self._own = OwnFiles()
        self._builds: dict[str, Build] = {}
        self._read: dict[Build, dict[str, Reading] | PydevmapError] = {}

    def learn(self, journal: Journal) -> None:
        """A program that caches its binaries shows each source only once."""
        self._builds |= {key.name: key.build for key in journal.tallies if key.build.source}

    def _saved(self, content: bytes) -> Path:
        path = self._folder / f"{self._stem}-{hashlib.sha256(content).hexdigest()[:8]}.cl"
        self._folder.mkdir(exist_ok=True)
        write_atomically(path, content)
        return path

    def _load(self, build: Build) -> dict[str, Reading] | PydevmapError:
        content, words = build.source.encode(errors="surrogateescape"), split_options(build.options)
        path = self._own.with_text(content) or self._saved(content)
        words += ["-I."] * ("#include" in build.source)
        given = for_clang(anchored(words, Path(build.folder)))
        errors = []
        for language in _LANGUAGES:
            flags = [f for f in language if "-D" not in f or "__OPENCL_VERSION__" in build.source]
            try:
                kernels = load(path, [*flags, *given], keep_ir=True)
                return {each.name: Reading(each, path, [*flags, *given]) for each in kernels}
            except PydevmapError as error:
                errors.append(error)
        return errors[0]

    def reading(self, key: Key) -> Reading:
        """Raises PydevmapError with the reason why the kernel cannot be read."""
        if not (build := key.build if key.build.source else self._builds.get(key.name)):
            raise PydevmapError(
                "it was built from a binary: if the program caches its kernels, clear that cache"
            )
        if build not in self._read:
            self._read[build] = self._load(build)
        if isinstance(found := self._read[build], PydevmapError):
            raise found
        if key.name not in found:
            raise PydevmapError("clang does not find it in the source, whose #if lines may differ")
        kernel, path, flags = found[key.name]
        if not kernel.features:
            raise PydevmapError(kernel.doubts[0])
        if path.parent == self._folder and (own := self._own.in_a_string(kernel, flags)):
            found[key.name] = Reading(own, Path(own.file), flags)
        return found[key.name]
