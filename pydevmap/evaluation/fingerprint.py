"""A digest of an estimator's settings and code, so that kept folds never outlive an edit."""

import ast
import hashlib
import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib import metadata
from importlib.machinery import all_suffixes
from importlib.util import resolve_name
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def _file_of(module: str) -> Path | None:
    """Find a module's file without importing it."""
    if file := getattr(sys.modules.get(module), "__file__", None):
        return Path(file)
    package, *below = module.split(".")
    homes = getattr(sys.modules.get(package), "__path__", None)
    for home in homes or [Path(folder, package) for folder in sys.path]:
        base = Path(home, *below)
        files = [base / "__init__.py", *(Path(f"{base}{suffix}") for suffix in all_suffixes())]
        if found := next(filter(Path.is_file, files), None):
            return found
    return None


@cache
def _distributions() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())


@cache
def _version(package: str) -> str:
    names = _distributions().get(package, ())
    return " ".join(sorted({metadata.version(name) for name in names}))


@lru_cache(maxsize=256)
def _imports(source: bytes, package: str) -> list[str]:
    """Return all that the source may import, also inside functions."""
    found = []
    with suppress(SyntaxError, ImportError):  # Such a module cannot be one that runs.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                found += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                found += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return found


def _code_of(modules: set[str]) -> Iterator[tuple[str, str]]:
    """Yield each library's version, and a digest of each other module, following imports."""
    waiting, seen = list(modules), set()
    while waiting:
        if (module := waiting.pop()) in seen:
            continue
        seen.add(module)
        package = module.partition(".")[0]
        file = None if package in sys.stdlib_module_names else _file_of(module)
        if file is None or not file.is_file():
            continue
        # pydevmap's own version does not change with each edit.
        if package != "pydevmap" and _LIBRARY_FOLDERS & {*file.parts} and _version(package):
            yield package, _version(package)
            continue
        content = file.read_bytes()
        yield module, hashlib.sha256(content).hexdigest()
        if file.suffix == ".py":
            parent = module if file.stem == "__init__" else module.rpartition(".")[0]
            waiting += _imports(content, parent)


class _Describer(pickle.Pickler):
    """Pickles an estimator, and notes the modules that its classes and functions come from."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.DEFAULT_PROTOCOL)
        self.modules: set[str] = set()

    def persistent_id(self, value: Any) -> bytes | None:
        if type(value) is str:
            return value.encode(errors="surrogatepass")  # Else their identity would count.
        if isinstance(value, type | FunctionType):
            self.modules |= {part.__module__ for part in getattr(value, "__mro__", [value])}
            # By name where it can be imported. A lambda or a notebook's class goes by value.
            return bytes(cloudpickle.dumps(value))
        torch = sys.modules.get("torch")
        if torch and isinstance(value, torch.Tensor):  # Pickle would write its address.
            is_lazy = torch.nn.parameter.is_lazy(value)
            return b"" if is_lazy else pickle.dumps((value.tolist(), value.requires_grad))
        return None


def fingerprint(estimator: object) -> str:
    """Return a digest that changes with the estimator's settings, code or libraries."""
    describer = _Describer(described := io.BytesIO())
    describer.dump(estimator)
    code = sorted(set(_code_of(describer.modules)))
    return hashlib.sha256(described.getvalue() + repr(code).encode()).hexdigest()
