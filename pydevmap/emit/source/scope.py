"""Which names mean one plain number at a line of a file, by libclang."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydevmap.toolchain.compiler import plain_flags
from pydevmap.toolchain.database import Compile
from pydevmap.toolchain.libclang import bindings

_VARIABLES = ("VAR_DECL", "PARM_DECL", "FIELD_DECL", "ENUM_CONSTANT_DECL")
# Their declarations can be named outside them.
_OPEN = ("DECL_STMT", "NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL", "ENUM_DECL")
_INTEGERS = ("BOOL", "CHAR", "SHORT", "INT", "LONG", "LONGLONG", "CHAR_S", "CHAR_U", "ENUM")


def _kind(node: Any) -> str:
    """A library that is newer than the bindings has kinds that they do not know."""
    try:
        return str(node.kind.name)
    except ValueError:
        return ""


def _is_plain_integer(variable: Any) -> bool:
    held = variable.type.get_canonical()
    name = _kind(held)
    is_integer = name in _INTEGERS or (name.startswith(("U", "S")) and name[1:] in _INTEGERS)
    return is_integer and not held.is_volatile_qualified()


class Scopes:
    """One compile of a file's text."""

    def __init__(self, job: Compile, content: bytes) -> None:
        cindex = bindings()
        self._path = str(((job.folder or job.file.cwd()) / job.file).absolute())
        # With OpenMP on, libclang shows nothing of what is inside a construct.
        flags = [*plain_flags(job.file, job.flags), "-fno-openmp", "-D_OPENMP=202011", "-w"]
        flags += [f"-working-directory={job.folder}"] if job.folder else []
        self._unit = None
        self._integers: dict[int, set[str]] = {}
        with suppress(cindex.TranslationUnitLoadError, UnicodeError):
            self._unit = cindex.Index.create().parse(self._path, flags, [(self._path, content)])

    def _visible(self, unit: Any, line: int) -> Iterator[Any]:
        pending = list(unit.get_children())
        while pending:
            node = pending.pop()
            kind, place = _kind(node), node.location.file
            is_here = place is not None and place.name == self._path
            if is_here and node.extent.start.line > line:
                continue
            if kind in _VARIABLES:
                yield node
            is_around = is_here and node.extent.start.line <= line <= node.extent.end.line
            if is_around or (kind in _OPEN and not node.location.is_in_system_header):
                pending += node.get_children()

    def plain_integers(self, line: int) -> set[str]:
        if line not in self._integers:
            self._integers[line] = self._find_integers(line)
        return self._integers[line]

    def _find_integers(self, line: int) -> set[str]:
        """A name that is declared twice is left out: a callee may read the one that is hidden."""
        declared: dict[str, dict[int, Any]] = defaultdict(dict)
        for node in self._visible(self._unit.cursor, line) if self._unit else ():
            declared[node.spelling][node.canonical.hash] = node
        return {
            name
            for name, nodes in declared.items()
            if len(nodes) == 1 and all(map(_is_plain_integer, nodes.values()))
        }
