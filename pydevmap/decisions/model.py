"""A saved model, evaluated by the same C++ code as in a build."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydevmap import _core
from pydevmap.data.kernel import Kernel
from pydevmap.data.knobs import ALL, KNOBS, LAUNCH_SIZES, Choice
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.prediction import Prediction, Time
from pydevmap.errors import PydevmapError

SHIPPED = Path(__file__).resolve().parents[1] / "shipped"
# A profile estimates these from the transfer, unless it is told them.
_COUNTS = ("iterations", "demand")


class Model:
    """A model file. It needs neither torch nor scikit-learn.

    Attributes:
        kind: `device` or `threads`.
        choices: device names, or thread counts and perhaps `all`.
        sizes: the run-time sizes that `decide` takes.
        optional_sizes: those that it also takes, and makes no rule for, such as `launches`.
        inputs: the formulas over features and sizes that the model reads.
        targets: the architectures that a default thread model is applied on.
        is_profile: whether it describes a machine, and so can `predict` times.
        card: how the model was made: hardware, data and its terms, scores.
    """

    def __init__(self, path: Path) -> None:
        self._native = _core.Model.load(os.fsencode(path))
        self.path = path
        self.name = self._native.name
        self.kind = self._native.kind
        self.choices = tuple(map(self._choice, self._native.choices))
        self.inputs = self._native.inputs
        read = set(re.findall(r"\w+", " ".join(self.inputs)))
        unread = {"iterations"} - read if "demand" in read else {"demand"}
        self.sizes = tuple(size for size in self._native.sizes if size not in unread)
        self.reads_tokens = self._native.reads_tokens
        self.is_profile = self._native.is_profile
        self.optional_sizes = LAUNCH_SIZES * (self.kind == "device") + _COUNTS * self.is_profile
        self.targets = self._native.targets
        self.card: dict[str, Any] = json.loads(self._native.card)

    def __repr__(self) -> str:
        return f"Model({self.name!r}, choices={self.choices})"

    def __reduce__(self) -> tuple[type["Model"], tuple[Path]]:
        return Model, (self.path,)

    def reads_feature(self, name: str) -> bool:
        return self._native.reads_feature(name)

    def decide(self, kernel: Kernel, **sizes: float | None) -> Decision:
        """Decide as a build does. A size that matters but is left out gives a rule."""
        record = json.loads(self._native.decide(kernel, self._known_sizes(kernel, sizes)))
        place = {"id": kernel.id, "function": kernel.name, "file": kernel.file, "line": kernel.line}
        if "demand" in record:  # The core cannot give back a stored formula that has no tree.
            record["demand"] = kernel.demand
        return Decision.from_json(record | place | {"hash": kernel.hash})

    def probabilities(self, kernel: Kernel, **sizes: float | None) -> dict[Choice, float]:
        """Return the scorer's uncalibrated probabilities. A size that is left out counts as 0."""
        values = self._native.probabilities(kernel, self._known_sizes(kernel, sizes))
        return dict(zip(self.choices, values, strict=True))

    def predict(self, kernel: Kernel, **sizes: float | None) -> Prediction:
        """Return a profile's time on each side, for one launch with its share of the copies.

        A transfer that is left out counts as 0, and the launches as 1.
        """
        fields = self._native.predict(kernel, self._known_sizes(kernel, sizes))
        if fields is None:
            raise PydevmapError(f"{self.name} is not a machine profile, and predicts no times")
        sides = {side: Time(**fields[side]) for side in ("cpu", "gpu")}
        return Prediction(fields["items"], fields["work"], **sides, footprint=fields["footprint"])

    def _choice(self, text: str) -> Choice:
        return int(text) if KNOBS[self.kind].counts and text != ALL else text

    def _known_sizes(self, kernel: Kernel, sizes: Mapping[str, float | None]) -> dict[str, int]:
        if kernel.kind != KNOBS[self.kind].kernel_kind:
            raise PydevmapError(
                f"{kernel.id}: needs a {kernel.kind} model, and {self.name} is a {self.kind} model"
            )
        known = kernel.fixed_sizes
        for name, value in sizes.items():
            if name not in (*self._native.sizes, *self.optional_sizes):
                raise PydevmapError(f"{self.name} takes {' and '.join(self.sizes)}, not {name}")
            if value is None or value != value:  # Tables hold NaN for an unknown size.
                continue
            least = int(name == "launches")
            if not least <= value < 2**64 or value != int(value):
                raise PydevmapError(
                    f"{name} must be a whole number from {least} to 2^64, not {value}"
                )
            known[name] = int(value)
        return known


def shipped_models() -> dict[str, Path]:
    files = sorted(SHIPPED.iterdir())
    return {path.stem: path for path in files if path.suffix in (".safetensors", ".json")}


def load_model(model: str | os.PathLike[str]) -> Model:
    """Return the shipped model of that name, or else the model in that file."""
    shipped = shipped_models()
    if isinstance(model, str) and model in shipped:
        return Model(shipped[model])
    path = Path(model)
    if not path.suffix and len(path.parts) <= 1 and not os.path.lexists(path):
        raise PydevmapError(f"{model}: no such file, nor a shipped model ({', '.join(shipped)})")
    return Model(path)
