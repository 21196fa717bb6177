"""Facts about a whole program, which the compile of one file cannot show."""

import re
from collections.abc import Collection, Mapping, Sequence

from pydevmap.decisions.decision import Decision

# The markers are those of csrc/runtime/markers.h. The patterns match words of source, not symbols.
_WATCHES, _HAS_THREAD_DATA = {"reads_flags", "needs_threads"}, "has_thread_data"
_SOURCE_WORDS = {
    "reads_flags": r"fe(test|get|hold)(except|env)\w*|_mm_getcsr|_MM_GET_EXCEPTION_STATE",
    "needs_threads": r"omp_pause_resource\w*",
    _HAS_THREAD_DATA: r"__thread|_Thread_local|thread_local|threadprivate|\w+_getspecific|tss_get",
}


def markers_in(ir: bytes, unseen_words: Collection[str]) -> set[str]:
    """Return the markers that the plugin defined, or would have for words that only GCC sees."""
    return {
        name
        for name, words in _SOURCE_WORDS.items()
        if f"@pydevmap_{name} = weak ".encode() in ir
        or any(re.fullmatch(words, each) for each in unseen_words)
    }


class ProgramFacts:
    """Each attribute names a file, if there is one.

    Attributes:
        thread_data_file: has thread-local data, which GCC's runtime loses when a team shrinks.
        watching_file: could notice a smaller team in any region.
    """

    def __init__(self, decisions: Sequence[Decision], markers: Mapping[str, set[str]]) -> None:
        files = markers.items()
        users = [each.file for each in decisions if each.thread_data]
        users += [file for file, found in files if _HAS_THREAD_DATA in found]
        self.thread_data_file = next(iter(users), None)
        self.watching_file = next((file for file, found in files if found & _WATCHES), None)
