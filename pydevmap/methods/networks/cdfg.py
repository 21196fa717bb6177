"""CDFG (Brauckmann et al., 2020): a gated graph network over control and data flow."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from pydevmap.data.kernel import Kernel
from pydevmap.data.table import Table
from pydevmap.errors import PydevmapError
from pydevmap.methods.networks.flow_graph import Flow, FlowGraph, flow_graph
from pydevmap.methods.networks.peer import Peer

# Messages pass along each kind of edge and against it, with weights of their own.
_CHANNELS = 2 * len(Flow)
_UNKNOWN = 0


class _Numbered(NamedTuple):
    """`edges` has the columns sender, receiver and channel."""

    nodes: Tensor
    edges: Tensor


class _Encoder(nn.Module):
    def __init__(self, vocabulary: int, width: int, steps: int) -> None:
        super().__init__()
        self.steps = steps
        self.embedding = nn.Embedding(vocabulary, width, padding_idx=_UNKNOWN)
        self.messages = nn.Linear(width, _CHANNELS * width, bias=False)
        self.update = nn.GRUCell(width, width)
        self.readout = nn.Sequential(nn.Linear(width, 2 * width), nn.GLU())

    def forward(self, graphs: list[_Numbered]) -> Tensor:
        counts = torch.tensor([len(graph.nodes) for graph in graphs])
        starts = (counts.cumsum(0) - counts).repeat_interleave(
            torch.tensor([len(graph.edges) for graph in graphs])
        )
        senders, receivers, channels = torch.cat([graph.edges for graph in graphs]).T
        outboxes, receivers = (senders + starts) * _CHANNELS + channels, receivers + starts

        states = self.embedding(torch.cat([graph.nodes for graph in graphs]))
        width = states.shape[1]
        for _ in range(self.steps):
            sent = self.messages(states).view(-1, width).index_select(0, outboxes)
            states = self.update(torch.zeros_like(states).index_add_(0, receivers, sent), states)
        owners = torch.arange(len(graphs)).repeat_interleave(counts)
        sums = torch.zeros(len(graphs), width).index_add_(0, owners, self.readout(states))
        # Graphs differ a hundredfold in size, which a plain sum would pass on to the classifier.
        return sums / counts.sqrt()[:, None]


class Cdfg(Peer):
    """The defaults are a small budget. The table must have been read with `keep_ir`.

    Args:
        preprocess: scale the sizes as the 2022 paper does, before the batch normalisation.
        max_nodes: how many instructions of each kernel are read.
        steps: rounds of message passing.
    """

    def __init__(
        self,
        preprocess: bool = True,
        max_nodes: int = 128,
        width: int = 16,
        steps: int = 2,
        epochs: int = 40,
        learning_rate: float = 0.01,
        seed: int = 0,
    ) -> None:
        self.preprocess = preprocess
        self.max_nodes = max_nodes
        self.width = width
        self.steps = steps
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.seed = seed

    def _graph(self, table: Table, kernel: Kernel) -> FlowGraph:
        if not kernel.ir:
            raise PydevmapError(
                f"{table.path}: cdfg needs IR, and there is none for {kernel.id}: "
                "the table must name source or IR files, and be read with keep_ir"
            )
        try:
            return flow_graph(kernel.ir, self.max_nodes)
        except RuntimeError as error:
            cause = " ".join(str(error).splitlines()[:2])
            raise PydevmapError(f"{kernel.file}: llvmlite cannot read the IR: {cause}") from error

    def _read(self, table: Table) -> list[FlowGraph]:
        return [self._graph(table, kernel) for kernel in table.kernels]

    def _make_encoder(self, codes: list[FlowGraph]) -> nn.Module:
        known = sorted({label for graph in codes for label in graph.nodes})
        self.vocabulary_ = {label: number for number, label in enumerate(known, _UNKNOWN + 1)}
        return _Encoder(len(known) + 1, self.width, self.steps)

    def _encoder_input(self, code: FlowGraph) -> _Numbered:
        backward = [(to, start, flow + len(Flow)) for start, to, flow in code.edges]
        return _Numbered(
            torch.tensor([self.vocabulary_.get(label, _UNKNOWN) for label in code.nodes]),
            torch.tensor([*code.edges, *backward], dtype=torch.long).view(-1, 3),
        )
