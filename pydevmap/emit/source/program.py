"""What the input files show together, and no compile of one of them can."""

from collections.abc import Mapping, Sequence

from pydevmap.decisions.decision import Decision

# See csrc/runtime/markers.h.
_WATCHES, _HAS_THREAD_DATA = {"reads_flags", "needs_threads"}, "has_thread_data"


def markers_in(ir: bytes) -> set[str]:
    """Return those that the plugin has defined in an applied file."""
    names = [*_WATCHES, _HAS_THREAD_DATA]
    return {name for name in names if f"@pydevmap_{name} = weak ".encode() in ir}


class Program:
    """Each attribute names a file, if there is one.

    Attributes:
        thread_data_file: has thread-local data, which GCC's runtime loses when a team shrinks.
        watching_file: could notice a smaller team in any region.
    """

    def __init__(
        self, decisions: Sequence[Decision], markers: Mapping[str, set[str]] | None = None
    ) -> None:
        files = (markers or {}).items()
        users = [each.file for each in decisions if each.thread_data]
        users += [file for file, found in files if _HAS_THREAD_DATA in found]
        self.thread_data_file = next(iter(users), None)
        self.watching_file = next((file for file, found in files if found & _WATCHES), None)
