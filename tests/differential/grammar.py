"""Expands the grammar of OpenMP fragments in parts/*.toml.

A part is a table `[GROUP.NAME]`. In its texts, `@GROUP` is a part drawn from that group, `@GROUP*`
is up to two, and `$x` is a name of its own. `let = { x = "GROUP" }` makes `$x` the `code` of one
drawn part and `$x_signal` its `signal`. Its other texts go to the places in PLACES.

A step gives `code`, or the body of a `loop`, for which it may fix the `head` and the `schedule`.
One that gives a whole `region` instead is combined with nothing.
"""

import re
import tomllib
from collections import defaultdict
from pathlib import Path

PLACES = [
    "top",  # before the function
    "far",  # in another file, which most often is built as the program is
    "foreign",  # in a file that pydevmap never sees
    "shared",  # declarations, which become local or static variables
    "before",  # before the region
    "region_clause",
    "prologue",  # in the region, before the step
    "setup",  # after every prologue
    "clause",  # of the step's loop
    "publish",  # after the step
    "epilogue",  # after everything is published
    "after",  # after the region
]
TRAITS = [
    "alone",  # other steps would make its result vary
    "needs_team",  # of more than one, so it has no `if` clause and is not called in a region
    "clang_only",
    "prints",
    "worker_stack",  # runs with an OMP_STACKSIZE above the main stack's size
]
_TEXTS = ["code", "signal", "loop", "head", "schedule", "region"]
GROUPS = {
    group: parts
    for file in sorted(Path(__file__).with_name("parts").glob("*.toml"))
    for group, parts in tomllib.loads(file.read_text()).items()
}
_HOLE = re.compile(r"@(?P<group>\w+)(?P<many>\*)?|\$(?P<brace>\{)?(?P<name>\w+)(?(brace)\})")


class Derivation:
    """The parts drawn for one program, and the text that they have put in each place."""

    def __init__(self, draw, prefix, cpp):
        self.draw, self.prefix, self.cpp = draw, prefix, cpp
        self.places = defaultdict(list)
        self.parts = []
        self.traits = set()

    def take(self, place):
        return "\n".join(self.places.pop(place, ()))

    def expand(self, group, **given):
        """Draw a part of `group`, and return those of its texts that go to no place."""
        choices = {name: part for name, part in GROUPS[group].items() if self._allows(part)}
        weights = [part.get("weight", 1) for part in choices.values()]
        [name] = self.draw.choices(list(choices), weights)
        part, number = choices[name], len(self.parts)
        self.parts.append(f"{group}.{name}")
        self.traits.update(trait for trait in TRAITS if part.get(trait))
        for key, inner in part.get("let", {}).items():
            texts = self.expand(inner)
            given |= {key: texts["code"], f"{key}_signal": texts["signal"]}

        def fill(hole):
            if hole["name"]:
                return given.get(hole["name"], f"{self.prefix}_{hole['name']}{number}")
            count = self.draw.choice([0, 1, 1, 2]) if hole["many"] else 1
            return " ".join(self.expand(hole["group"])["code"] for _ in range(count))

        for place in PLACES:
            texts = part.get(place, [])
            for text in [texts] if isinstance(texts, str) else texts:
                filled = _HOLE.sub(fill, text)
                self.places[place].append(filled)
        return {key: _HOLE.sub(fill, part.get(key, "")) for key in _TEXTS}

    def _allows(self, part):
        # The output of two steps could mix in any order.
        return (self.cpp or not part.get("cpp")) and not (
            part.get("prints") and "prints" in self.traits
        )
