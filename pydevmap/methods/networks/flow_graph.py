"""A kernel's control and data flow graph, read from its canonical IR."""

from enum import IntEnum
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any, NamedTuple

from llvmlite import binding as llvm

_POINTER_STEPS = ("getelementptr", "bitcast", "addrspacecast")


class Flow(IntEnum):
    CONTROL = 0
    """To an instruction that can run next."""
    DATA = 1
    """From a value to an instruction that uses it."""
    MEMORY = 2
    """To a load, from the latest store in the text through the same base pointer."""


class FlowGraph(NamedTuple):
    """`nodes` has each instruction's opcode, or a call's callee. Edges are (from, to, flow)."""

    nodes: tuple[str, ...]
    edges: tuple[tuple[int, int, Flow], ...]


def _label(instruction: Any, operands: list[Any]) -> str:
    callee = operands[-1] if instruction.opcode == "call" else None
    if callee is not None and callee.value_kind == llvm.ValueKind.function:
        return f"call {callee.name}"
    return str(instruction.opcode)


@lru_cache(maxsize=4096)
def flow_graph(ir: str, max_nodes: int) -> FlowGraph:
    """Return the graph of the first `max_nodes` instructions. Raises RuntimeError for bad IR."""
    module = llvm.parse_assembly(ir, llvm.create_context())
    blocks = [block for function in module.functions for block in function.blocks]
    placed = list(islice(((b, i) for b in blocks for i in b.instructions), max_nodes))
    node_of = {instruction: node for node, (_, instruction) in enumerate(placed)}
    entry_of = {block: node for node, (block, _) in reversed(list(enumerate(placed)))}

    nodes = []
    edges = [
        (node, node + 1, Flow.CONTROL)
        for node, ((block, _), (next_block, _)) in enumerate(pairwise(placed))
        if block == next_block
    ]
    base_of: dict[Any, Any] = {}
    latest_store: dict[Any, int] = {}
    for node, (_, instruction) in enumerate(placed):
        operands = list(instruction.operands)
        nodes.append(_label(instruction, operands))
        edges += [(node_of[used], node, Flow.DATA) for used in operands if used in node_of]
        edges += [(node, entry_of[to], Flow.CONTROL) for to in operands if to in entry_of]
        bases = [base_of.get(operand, operand) for operand in operands]
        if instruction.opcode in _POINTER_STEPS:
            base_of[instruction] = bases[0]
        elif instruction.opcode == "store":
            latest_store[bases[1]] = node
        elif instruction.opcode == "load" and bases[0] in latest_store:
            edges.append((latest_store[bases[0]], node, Flow.MEMORY))
    return FlowGraph(tuple(nodes), tuple(sorted(set(edges))))
