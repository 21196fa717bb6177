"""Keep the import paths of earlier releases working, wherever their modules now are."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_MOVED = {
    "data.compiler": "toolchain.compiler",
    "emit.database": "toolchain.database",
    "emit.drift": "decisions.drift",
    "emit.ir": "decisions.plugin",
    "emit.lexer": "toolchain.lexer",
    "emit.libclang": "toolchain.libclang",
    "emit.loop_bounds": "emit.source.loop_bounds",
    "emit.records": "decisions.records",
    "emit.rules": "decisions.rules",
    "emit.wrapper": "toolchain.wrapper",
    "evaluation.devmap_study.figures": "studies.devmap.figures",
    "evaluation.devmap_study.plan": "studies.devmap.plan",
    "evaluation.devmap_study.platform": "studies.devmap.platform",
    "evaluation.devmap_study.report": "studies.devmap.report",
    "evaluation.devmap_study.similarity": "studies.devmap.similarity",
    "evaluation.devmap_study.study": "studies.devmap.study",
    "evaluation.devmap_study.subsets": "studies.devmap.subsets",
    "evaluation.pulp_study": "studies.pulp",
    "measure.calibration": "measure.openmp.calibration",
    "measure.opencl_devices": "measure.opencl.devices",
    "measure.opencl_launch": "measure.opencl.launch",
    "measure.opencl_signature": "measure.opencl.signature",
    "measure.opencl_spec": "measure.opencl.spec",
    "measure.opencl_worker": "measure.opencl.worker",
    "measure.pins": "decisions.pins",
    "measure.processes": "toolchain.processes",
    "measure.rapl": "measure.openmp.rapl",
    "measure.region_counts": "measure.openmp.region_counts",
    "models.adam": "methods.networks.adam",
    "models.baselines": "methods.baselines",
    "models.cdfg": "methods.networks.cdfg",
    "models.cnn": "methods.networks.cnn",
    "models.decision": "decisions.decision",
    "models.deeptune": "methods.networks.deeptune",
    "models.device": "methods.device",
    "models.drivers": "explain.drivers",
    "models.estimator": "methods.estimator",
    "models.explanation": "explain.explanation",
    "models.flow_graph": "methods.networks.flow_graph",
    "models.forest": "methods.forest",
    "models.formula": "methods.formula",
    "models.guard": "methods.guard",
    "models.methods": "methods.registry",
    "models.model": "decisions.model",
    "models.model_file": "methods.model_file",
    "models.neighbours": "explain.neighbours",
    "models.network": "methods.networks.network",
    "models.peer": "methods.networks.peer",
    "models.siamese": "methods.networks.siamese",
    "models.sizes": "methods.sizes",
    "models.team_costs": "methods.team_costs",
    "models.threads": "methods.threads",
    "evaluation.devmap_study": "studies.devmap",
    "models": "methods",
}


def forward(module: str, *homes: str) -> Callable[[str], Any]:
    """Return a `__getattr__` for a module whose names have moved to the modules `homes`."""

    def find(name: str) -> Any:
        for home in () if name.startswith("_") else homes:
            if name in (names := vars(import_module(f"pydevmap.{home}"))):
                return names[name]
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


class MovedModules:
    """An import hook that answers an old path with the module itself, so both are one object."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        if package != "pydevmap" or old not in _MOVED:
            return None
        is_package = any(other.startswith(f"{old}.") for other in _MOVED)
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if not hasattr(module, "__path__"):
            home = _MOVED[module.__name__.partition(".")[2]]
            sys.modules[module.__name__] = import_module(f"pydevmap.{home}")
