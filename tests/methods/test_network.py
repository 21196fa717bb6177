"""The numpy network against the same one built from torch's plain layers."""

import numpy as np
import pytest

from pydevmap import _core
from pydevmap.methods.networks.adam import Adam, Plateau
from pydevmap.methods.networks.cnn import Cnn
from pydevmap.methods.networks.network import Network, Samples, Shape
from pydevmap.methods.networks.siamese import Siamese

torch = pytest.importorskip("torch")
functional = torch.nn.functional


class Plain:
    def __init__(self, network, streams, sizes):
        self.shape = shape = network.shape
        self.weights = {k: torch.tensor(v, requires_grad=True) for k, v in network.weights.items()}
        self.tokens = torch.tensor([(s + [0] * shape.length)[: shape.length] for s in streams])
        self.sizes = torch.tensor(sizes)

    def dense(self, name, inputs):
        return functional.linear(inputs, self.weights[name].T, self.weights[f"{name}.bias"])

    def outputs(self):
        shape, weights = self.shape, self.weights
        joined = self.dense("size", self.sizes).relu() if shape.size_layer else self.sizes
        if shape.filters:
            embedded = functional.embedding(self.tokens, weights["embedding"], padding_idx=0)
            filters = weights["filters"].reshape(-1, shape.width, shape.filters).permute(2, 0, 1)
            responses = functional.conv1d(embedded.mT, filters, weights["filters.bias"])
            joined = torch.cat([responses.relu().amax(dim=2), joined], dim=1)
        if shape.batch_norm:
            joined = functional.batch_norm(
                joined, None, None, weights["norm"], weights["norm.bias"], training=True
            )
        return self.dense("output", self.dense("hidden", joined).relu())


def contrastive(outputs, labels):
    first, second = torch.triu_indices(len(labels), len(labels), 1)
    distances = (outputs[first] - outputs[second]).norm(dim=1)
    apart = (2 - distances).relu()
    return torch.where(labels[first] == labels[second], distances, apart).square().mean()


@pytest.mark.parametrize(
    ("ours", "theirs"), [(Cnn.loss, functional.cross_entropy), (Siamese.loss, contrastive)]
)
@pytest.mark.parametrize(
    "layers",
    [{}, {"size_layer": 0, "filters": 21}, {"filters": 0, "batch_norm": False}],
    ids=["full", "odd", "sizes"],
)
def test_outputs_and_gradients_equal_a_plain_conv1d(ours, theirs, layers):
    random = np.random.default_rng(0)
    shape = Shape(vocabulary=12, sizes=2, outputs=2, length=128, **layers)
    streams = [random.integers(0, 12, n).tolist() for n in (0, 1, 8, 9, 50, 120, 128, 300)]
    streams.append([1, 2, 3] * 30)
    sizes = random.normal(size=(len(streams), 2)).astype(np.float32)
    labels = np.arange(len(streams)) % 2
    network = Network(shape, random)
    for name in {"norm", "norm.bias"} & network.weights.keys():
        network.weights[name] += random.uniform(-0.5, 0.5, network.weights[name].shape)
    windows = _core.TokenStreams(streams, shape.vocabulary, shape.width, shape.length)
    samples = Samples(windows, np.arange(len(streams)), sizes)
    plain = Plain(network, streams, sizes)

    outputs, backward = network.forward(samples)
    loss, gradient = ours(outputs, labels)
    backward(gradient)
    expected = plain.outputs()
    expected_loss = theirs(expected, torch.tensor(labels))
    expected_loss.backward()

    np.testing.assert_allclose(outputs, expected.detach(), atol=1e-5)
    assert loss == pytest.approx(expected_loss.item(), 1e-5)
    for name, weights in plain.weights.items():
        np.testing.assert_allclose(network.gradients[name], weights.grad, 1e-3, 1e-5, err_msg=name)
    network.finish(samples)
    np.testing.assert_allclose(network.outputs(samples), expected.detach(), atol=1e-5)


def test_adam_and_its_schedule_equal_torch():
    random = np.random.default_rng(0)
    weights = random.normal(size=50).astype(np.float32)
    reference = torch.tensor(weights, requires_grad=True)
    ours = Adam(weights, rate=1e-2, weight_decay=5e-2)
    theirs = torch.optim.Adam([reference], lr=1e-2, weight_decay=5e-2)
    schedule = Plateau(ours)
    their_schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(theirs, factor=0.5, patience=5)
    for _ in range(70):
        gradient, loss = random.normal(size=50).astype(np.float32), random.uniform()
        ours.step(gradient)
        schedule.step(loss)
        reference.grad = torch.tensor(gradient)
        theirs.step()
        their_schedule.step(loss)
    assert ours.rate == theirs.param_groups[0]["lr"] < 1e-2
    np.testing.assert_allclose(weights, reference.detach(), atol=1e-5)
