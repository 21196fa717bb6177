"""Follow a torch module's traced graph, and lay it out as the model file's network.

Operations that only change a tensor's shape are passed over. A module that uses one to other
ends is caught when it is saved, since the export is checked against it.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from torch import fx, nn

from pydevmap.methods.adapters.base import refuse_export
from pydevmap.methods.adapters.dense import Layer, extended, network, without_smooth_start
from pydevmap.methods.estimator import Spec, Tensors

_EXPORTABLE = (
    "Linear, BatchNorm1d, ReLU and Dropout layers, and one branch over the tokens, joined by cat: "
    "an Embedding, a Conv1d without padding, stride, dilation or groups, and the maximum"
)
_PASSED_OVER = {
    *("identity", "dropout", "dropout1d", "flatten", "squeeze", "view", "reshape", "contiguous"),
    *("transpose", "permute", "getattr", "getitem", "size", "float", "logsoftmax"),
}
_POOLING = {"max", "amax", "adaptivemaxpool1d", "maxpool1d"}
_ACTIVATIONS = {"relu": "relu", "tanh": "tanh", "sigmoid": "logistic"}


@dataclass(frozen=True)
class _Value:
    """What a node computes: `layers` applied to the convolution, to the inputs, or to both.

    Attributes:
        source: `tokens`, `embedded`, `code` (convolved), `inputs` or `joined`.
        table: the embedding, and once convolved, the embedding times each tap of each filter.
        rectified: whether ReLU comes between the convolution and `layers`.
        input_layers: those between the inputs and the join.
    """

    source: str
    layers: list[Layer] = field(default_factory=list)
    formulas: list[str] = field(default_factory=list)
    table: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    bias: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    pooled: bool = False
    rectified: bool = False
    input_layers: list[Layer] = field(default_factory=list)


def _array(tensor: Any, absent: float = 0.0) -> NDArray[np.float64]:
    return np.asarray(absent if tensor is None else tensor.detach().double().numpy())


def _then(value: _Value, layer: Layer) -> _Value:
    return replace(value, layers=extended(value.layers, layer))


def _convolved(value: _Value, conv: nn.Conv1d) -> _Value:
    if (conv.stride, conv.dilation, conv.groups) != ((1,), (1,), 1) or conv.padding not in (
        (0,),
        "valid",
    ):
        refuse_export(repr(conv), _EXPORTABLE)
    table = np.einsum("ve,fet->vtf", value.table, _array(conv.weight))
    bias = np.zeros(conv.out_channels) + _array(conv.bias)
    return _Value("code", [Layer.passing(len(bias))], table=table, bias=bias)


def _normalised(value: _Value, norm: nn.BatchNorm1d) -> _Value:
    scale = _array(norm.weight, 1.0) / np.sqrt(_array(norm.running_var) + norm.eps)
    shift = _array(norm.bias) - _array(norm.running_mean) * scale
    if value.source == "code" and not (value.pooled or value.rectified):
        return replace(value, table=value.table * scale, bias=value.bias * scale + shift)
    return _then(value, Layer(np.diag(scale), shift))


def _activated(value: _Value, activation: str) -> _Value:
    first, last = value.layers[0], value.layers[-1]
    width = len(last.bias)
    is_bare = (
        first is last and np.array_equal(first.weights, np.eye(width)) and not first.bias.any()
    )
    if activation == "relu" and value.source == "code" and is_bare:
        return replace(value, rectified=True)
    return _then(value, replace(Layer.passing(width), activation=activation))


def _finished(value: _Value) -> _Value:
    """End in a layer without activation, and give the convolution the ReLU that builds apply."""
    value = _then(value, Layer.passing(len(value.layers[-1].bias)))
    if value.source == "inputs":
        formulas, layers = without_smooth_start(value.formulas, value.layers)
        return replace(value, formulas=formulas, layers=layers)
    if value.source == "code" and not value.rectified:
        # Lifted above zero, and lowered again in the next layer, it passes a ReLU unchanged.
        lift = np.maximum(0, -value.table.min(axis=0).sum(axis=0) - value.bias)
        first, *rest = value.layers
        first = replace(first, bias=first.bias - lift @ first.weights)
        return replace(value, bias=value.bias + lift, layers=[first, *rest], rectified=True)
    return value


def _beside(left: Layer, right: Layer) -> Layer:
    bias = np.concatenate([left.bias, right.bias])
    return replace(left, weights=block_diag(left.weights, right.weights), bias=bias)


def _joined(parts: list[_Value]) -> _Value:
    by_source = {part.source: _finished(part) for part in parts if part.layers}
    if len(parts) != 2 or by_source.keys() != {"code", "inputs"}:
        refuse_export("This use of cat", _EXPORTABLE)
    code, inputs = by_source["code"], by_source["inputs"]
    *input_layers, last = inputs.layers
    if len(code.layers) > 1 and not input_layers:
        # The inputs must cross the ReLUs of the code's layers: as relu(x) - relu(-x).
        signs = np.kron([1, -1], np.eye(len(last.weights)))
        input_layers = [Layer(signs, np.zeros(signs.shape[1]), "relu")]
        last = replace(last, weights=signs.T @ last.weights)
    beside = [*[Layer.passing(len(last.weights))] * (len(code.layers) - 1), last]
    layers = [_beside(*pair) for pair in zip(code.layers, beside, strict=True)]
    joined = replace(
        code, source="joined", layers=layers, formulas=inputs.formulas, input_layers=input_layers
    )
    width = len(layers[-1].bias)
    turn = len(last.bias) if parts[0].source == "inputs" else 0
    return _then(joined, Layer(np.roll(np.eye(width), turn, axis=1), np.zeros(width)))


def _apply(operation: Any, operand: Any) -> _Value:
    """`operation` is a module, a function or a method's name."""
    label = getattr(operation, "__name__", operation)
    label = label if isinstance(label, str) else type(operation).__name__
    name = label.lower().replace("_", "")
    if name in ("cat", "concat", "concatenate"):
        return _joined(list(operand))
    value: _Value = operand
    match operation:
        case _ if name in _PASSED_OVER:
            return value
        case _ if name in _POOLING and value.source == "code":
            return replace(value, pooled=True)
        case _ if name in _ACTIVATIONS and value.layers:
            return _activated(value, _ACTIVATIONS[name])
        case nn.Embedding() if value.source == "tokens":
            return _Value("embedded", table=_array(operation.weight))
        case nn.Conv1d() if value.source == "embedded":
            return _convolved(value, operation)
        case nn.BatchNorm1d(track_running_stats=True) if value.layers:
            return _normalised(value, operation)
        case nn.Linear() if value.layers:
            bias = np.zeros(operation.out_features) + _array(operation.bias)
            return _then(value, Layer(_array(operation.weight).T, bias))
    refuse_export(f"A module with {label} in that place", _EXPORTABLE)


def _follow(module: nn.Module, arguments: list[_Value]) -> _Value:
    # Tracing looks inside the outermost module, even if that is a plain layer.
    root = nn.Sequential(module) if len(arguments) == 1 else module
    values: dict[fx.Node, Any] = {}
    for node in fx.Tracer().trace(root).nodes:
        if node.op == "placeholder":
            values[node] = arguments[len(values)]
            continue
        operands: Any = fx.node.map_arg((*node.args, *node.kwargs.values()), values.__getitem__)
        if node.op == "output":
            return _finished(operands[0])
        if node.op == "get_attr":
            refuse_export(f"A module with the bare tensor {node.target}", _EXPORTABLE)
        operation = root.get_submodule(node.target) if node.op == "call_module" else node.target
        values[node] = _apply(operation, operands[0])
    raise AssertionError("a graph ends in its output")


def export_module(
    module: nn.Module, arguments: list[str], inputs: list[str], vocabulary: list[str], length: int
) -> tuple[Spec, Tensors]:
    """Return the scorer of a module whose `arguments` are `tokens`, `inputs` or both."""
    start = {
        "tokens": _Value("tokens"),
        "inputs": _Value("inputs", [Layer.passing(len(inputs))], inputs),
    }
    try:
        value = _follow(module, [start[name] for name in arguments])
    except (ValueError, TypeError, RuntimeError, IndexError) as error:
        refuse_export(f"{type(module).__name__} ({error})", _EXPORTABLE)
    spec, tensors = network(value.formulas, value.input_layers, value.layers)
    if value.table.size:
        spec["convolution"] = {"vocabulary": vocabulary, "length": length}
        tensors["convolution.table"] = value.table[: len(vocabulary) + 1].astype(np.float32)
        tensors["convolution.bias"] = value.bias.astype(np.float32)
    return spec, tensors
