"""Write decisions into source text: `num_threads` on pragmas, and a comment above kernels."""

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from math import inf
from pathlib import Path

from pydevmap.decisions.decision import Decision
from pydevmap.decisions.model import load_model, shipped_models
from pydevmap.decisions.plugin import Annotated, annotate
from pydevmap.decisions.rules import Step, describe
from pydevmap.emit.comments import comment_text
from pydevmap.emit.source.lexer import Token, lex
from pydevmap.emit.source.loop_bounds import read_loop
from pydevmap.errors import PydevmapError, UsageError
from pydevmap.toolchain.compiler import IR_SUFFIXES
from pydevmap.toolchain.database import Compile

_LIMIT = "omp_get_max_threads()"
_OWN_COMMENT = re.compile(rb"/\* pydevmap: (?:(?!\*/).)*\*/(?=\s*\Z)", re.DOTALL)
_LINE_END = re.compile(rb"\r\n|\n|\r")
_LONGEST_LOOP_HEADER = 256


class _OutOfReach(Exception):
    """Why a decision cannot be written down."""


@dataclass(frozen=True, order=True)
class _Edit:
    start: int
    end: int
    text: bytes


@dataclass
class Rewrite:
    """A file's bytes before and after, and each decision that was left out, with the reason."""

    path: Path
    before: bytes
    after: bytes
    skipped: list[tuple[Decision, str]] = field(default_factory=list)


def decide_for_source(job: Compile) -> Annotated:
    """Decide in apply mode, where the plugin also says which regions are safe to change."""
    if job.file.suffix in IR_SUFFIXES:
        raise UsageError(f"--emit source needs source files, and {job.file} is IR")
    try:
        return annotate(replace(job, flags=[*job.flags, "-fdevmap=apply"]), track_lines=True)
    except PydevmapError:
        # No model fits the target. Then each record says so; any other error comes again.
        return annotate(replace(job, flags=[*job.flags, "-fdevmap=annotate"]), track_lines=True)


@cache
def _default_team(model: str | None) -> str | None:
    """A shipped thread model describes one fixed cluster, whose default is all of its cores."""
    return str(max(load_model(model).choices)) if model in shipped_models() else None


class _Source:
    def __init__(self, path: Path, content: bytes, clamp: bool) -> None:
        self._content = content
        self._tokens = lex(path, content)
        self._by_line: dict[int, list[int]] = defaultdict(list)
        self._directives: dict[int, list[Token]] = defaultdict(list)
        for index, token in enumerate(self._tokens):
            self._by_line[token.line].append(index)
            if token.directive is not None:
                self._directives[token.directive].append(token)
        spelled = ["".join(t.text for t in each[1:]) for each in self._directives.values()]
        self._renumbers_lines = any(re.match(r"line|\d", text) for text in spelled)
        names = {token.text for token in self._tokens}
        # Such code may size its arrays by the limit, so a larger team would overrun them.
        heeds_limit = bool(names & {"omp_get_max_threads", "omp_set_num_threads"})
        self._clamp = clamp or heeds_limit
        self._knows_limit = heeds_limit or bool({"include<omp.h>", 'include"omp.h"'} & {*spelled})

    def edit(self, decision: Decision) -> _Edit:
        if decision.line is None:
            raise _OutOfReach("it is in an included file")
        if self._renumbers_lines:
            raise _OutOfReach("#line directives hide its place in the file")
        on_line = self._by_line[decision.line]
        if decision.kind == "device":
            return self._comment(decision, on_line)
        return self._clause(decision, on_line)

    def _comment(self, decision: Decision, on_line: list[int]) -> _Edit:
        start = self._tokens[self._declaration(decision.function, on_line)].start
        last_comment = max(self._content.rfind(b"/* pydevmap: ", 0, start), 0)
        old = _OWN_COMMENT.match(self._content, last_comment, start)
        start, end = old.span() if old else (start, start)
        line_start = max(self._content.rfind(ending, 0, start) for ending in (b"\n", b"\r")) + 1
        indent = self._content[line_start:start].removeprefix(b"\xef\xbb\xbf")
        shares_line = bool(indent.strip())
        line_end = _LINE_END.search(self._content, max(line_start - 2, 0))
        new_line = (line_end[0] if line_end else b"\n") + indent

        text = describe(decision.steps, "\n") + comment_text(f"; by {decision.model}")
        if decision.abstained:
            text += comment_text(f"; abstained: {decision.abstained}")
        lines = [comment_text(line).encode() for line in text.split("\n")]
        separator = b", " if shares_line else b"," + new_line + b"   "
        comment = b"/* pydevmap: " + separator.join(lines) + b" */"
        return _Edit(start, end, comment + (b"" if old else b" " if shares_line else new_line))

    def _declaration(self, name: str, on_line: list[int]) -> int:
        """The first token of the kernel's definition."""
        for index in on_line:
            if [token.text for token in self._tokens[index : index + 2]] != [name, "("]:
                continue
            while index and self._tokens[index - 1].directive is None:
                if self._tokens[index - 1].text in (";", "{", "}"):
                    break
                index -= 1
            return index
        raise _OutOfReach("the kernel comes from a macro")

    def _clause(self, decision: Decision, on_line: list[int]) -> _Edit:
        opening = self._tokens[on_line[0]].directive if on_line else None
        pragma = [] if opening is None else self._directives[opening]
        words = [token.text for token in pragma]
        if opening is None or words[1:3] != ["pragma", "omp"] or "parallel" not in words:
            raise _OutOfReach("its pragma comes from a macro or _Pragma")
        if "num_threads" in words:
            raise _OutOfReach("the region has a num_threads clause")
        if not decision.applied:
            raise _OutOfReach(decision.abstained or "the plugin would not apply it")
        if "metadirective" in words:
            raise _OutOfReach("its pragma is a metadirective")
        following = self._past_other_branches(opening + len(pragma))
        is_one_loop = "for" in words and "collapse" not in words
        loop = self._tokens[following : following + _LONGEST_LOOP_HEADER] if is_one_loop else []
        clause = f" num_threads({self._count(decision, loop)})"
        return _Edit(pragma[-1].end, pragma[-1].end, clause.encode(errors="surrogateescape"))

    def _past_other_branches(self, index: int) -> int:
        """Pragmas for several compilers may stand in `#if` branches before their one loop."""
        past, last = index, ""
        while directive := self._directives.get(past):
            past, last = past + len(directive), directive[-1].text
        return past if last == "endif" else index

    def _count(self, decision: Decision, loop_tokens: Sequence[Token]) -> str:
        steps = [(step, self._step_count(step, decision.model)) for step in decision.steps]
        changes = [
            (step.bounds["iterations"], count)
            for (step, count), (following, next_count) in pairwise(steps)
            if count != next_count
            or step.bounds["iterations"] > following.bounds.get("iterations", inf)
        ]
        if not changes:
            return steps[-1][1]
        loop = read_loop(loop_tokens)
        if loop is None:
            raise _OutOfReach(
                "its count depends on the trip count, which can only be written for one loop "
                "`for (i = a; i < b; i++)` with no calls or side effects in its bounds"
            )
        tests = "".join(f"{loop.runs_at_most(bound)} ? {count} : " for bound, count in changes)
        return tests + steps[-1][1]

    def _step_count(self, step: Step, model: str | None) -> str:
        if not step.abstained and (not self._clamp or step.choice == 1):
            return str(step.choice)
        if self._knows_limit:
            clamped = f"({_LIMIT} < {step.choice} ? {_LIMIT} : {step.choice})"
            return _LIMIT if step.abstained else clamped
        if not self._clamp and (team := _default_team(model)):
            return team
        raise _OutOfReach(f"its clause needs {_LIMIT}: add #include <omp.h> to the file")


def rewrite(path: Path, decisions: Sequence[Decision], clamp: bool = False) -> Rewrite:
    """Annotate one file. `decisions` may come from several compiles of it, or from templates."""
    content = path.read_bytes()
    result = Rewrite(path, content, content)
    if not decisions:
        return result
    source = _Source(path, content, clamp)
    by_place: dict[object, list[tuple[Decision, _Edit | str]]] = defaultdict(list)
    for decision in decisions:
        place = (decision.line, decision.function if decision.kind == "device" else None)
        try:
            by_place[place].append((decision, source.edit(decision)))
        except _OutOfReach as reason:
            by_place[place].append((decision, str(reason)))

    edits = []
    for outcomes in by_place.values():
        first = outcomes[0][1]
        if isinstance(first, _Edit) and all(outcome == first for _, outcome in outcomes):
            edits.append(first)
            continue
        clash = "its instances, from templates or other flags, get different decisions"
        result.skipped += [(each, why if isinstance(why, str) else clash) for each, why in outcomes]
    for edit in sorted(edits, reverse=True):
        result.after = result.after[: edit.start] + edit.text + result.after[edit.end :]
    return result


def _diff_name(side: bytes, path: Path) -> bytes:
    relative = Path(os.path.relpath(path))
    name = bytes(path.absolute()) if relative.parts[0] == ".." else side + bytes(relative)
    if re.search(rb'["\\\x00-\x1f]', name):
        return b'"%s"' % re.sub(rb'["\\\x00-\x1f]', lambda odd: b"\\%03o" % odd[0][0], name)
    return name + b"\t" if b" " in name else name


def unified_diff(change: Rewrite) -> bytes:
    """A diff for `patch -p1` or `git apply`, exact to the byte."""
    before, after = (
        re.findall(rb"[^\n]*\n|[^\n]+", text) for text in (change.before, change.after)
    )
    names = _diff_name(b"a/", change.path), _diff_name(b"b/", change.path)
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
        for line in difflib.diff_bytes(difflib.unified_diff, before, after, *names)
    )
