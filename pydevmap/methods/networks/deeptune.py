"""DeepTune (Cummins et al., 2017): two LSTM layers over a kernel's source tokens."""

import re
from itertools import chain, islice

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from pydevmap.data.table import Table
from pydevmap.errors import PydevmapError
from pydevmap.methods.networks.peer import Peer
from pydevmap.toolchain.lexer import tokens_of

# The paper has no token for a literal, so one falls apart into words and single characters.
_PART = re.compile(r"[A-Za-z_]\w*|\S")
_OPERATOR = re.compile(r"[-+*/%&|^<>=!]+")
_PADDING, _UNKNOWN, _FIRST_KNOWN = range(3)


def source_tokens(source: str, function: str, limit: int) -> tuple[str, ...]:
    """Return the first `limit` words, operators and digits of C source, without its comments.

    Where `function` is defined in the source, only what follows its name is read, to its end.
    """
    definition = re.search(rf"\b{re.escape(function)}(?=\s*\([^;{{}}]*\)\s*{{)", source)
    code = source[definition.end() if definition else 0 :].encode(errors="surrogateescape")
    words = (token.text for token in tokens_of(code))
    parts = chain.from_iterable([w] if _OPERATOR.fullmatch(w) else _PART.findall(w) for w in words)
    tokens = []
    depth = 0
    for token in islice(parts, limit):
        tokens.append(token)
        depth += (token == "{") - (token == "}")
        if definition and token == "}" and depth == 0:
            break
    return tuple(tokens)


class _Encoder(nn.Module):
    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, width, padding_idx=_PADDING)
        self.lstm = nn.LSTM(width, width, num_layers=2)

    def forward(self, streams: list[Tensor]) -> Tensor:
        states: Tensor = self.lstm(self.embedding(pad_sequence(streams)))[0]
        return states[[len(stream) - 1 for stream in streams], range(len(streams))]


class DeepTune(Peer):
    """The defaults are a small budget. The original has 1,024 tokens, width 64 and 50 epochs.

    Args:
        preprocess: scale the sizes as the 2022 paper does, before the batch normalisation.
        max_tokens: how much of each row's source is read.
    """

    def __init__(
        self,
        preprocess: bool = True,
        max_tokens: int = 128,
        width: int = 32,
        epochs: int = 40,
        learning_rate: float = 0.01,
        seed: int = 0,
    ) -> None:
        self.preprocess = preprocess
        self.max_tokens = max_tokens
        self.width = width
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.seed = seed

    def _read(self, table: Table) -> list[tuple[str, ...]]:
        keys = list(zip(table.sources, (kernel.name for kernel in table.kernels), strict=True))
        tokens = {key: source_tokens(*key, self.max_tokens) for key in set(keys)}
        for key, kernel in zip(keys, table.kernels, strict=True):
            if not tokens[key]:
                raise PydevmapError(
                    f"{table.path}: deeptune needs source code, and {kernel.id} has only IR"
                )
        return [tokens[key] for key in keys]

    def _make_encoder(self, codes: list[tuple[str, ...]]) -> nn.Module:
        known = sorted({token for code in codes for token in code})
        self.vocabulary_ = {token: number for number, token in enumerate(known, _FIRST_KNOWN)}
        return _Encoder(_FIRST_KNOWN + len(known), self.width)

    def _encoder_input(self, code: tuple[str, ...]) -> Tensor:
        return torch.tensor([self.vocabulary_.get(token, _UNKNOWN) for token in code])
