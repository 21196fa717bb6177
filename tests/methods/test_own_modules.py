"""Users' torch modules: exported, the C++ core gives what torch gives."""

import numpy as np
import pytest
from sklearn.base import clone

from pydevmap.errors import PydevmapError, UsageError
from pydevmap.methods.inputs import Inputs

torch = pytest.importorskip("torch")
nn = torch.nn

from pydevmap.methods.adapters.torch_classifier import TorchClassifier  # noqa: E402


class Branches(nn.Module):
    """`join(self, convolved, inputs)` gives what the head reads."""

    def __init__(self, join, **convolution):
        super().__init__()
        self.join = join
        self.embedding = nn.Embedding(10, 6)
        self.convolution = nn.Conv1d(6, 5, 3, **convolution)
        self.norm, self.pool = nn.BatchNorm1d(5), nn.AdaptiveMaxPool1d(1)
        self.code, self.sizes = nn.Linear(5, 4), nn.Linear(9, 7)
        self.head = nn.Sequential(
            nn.LazyBatchNorm1d(), nn.LazyLinear(8), nn.ReLU(), nn.Linear(8, 2)
        )

    def forward(self, tokens, inputs):
        convolved = self.convolution(self.embedding(tokens).transpose(1, 2))
        return self.head(self.join(self, convolved, inputs))


class TokensAlone(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(50, 4, padding_idx=0)
        self.convolution, self.out = nn.Conv1d(4, 6, 2, bias=False), nn.Linear(6, 2)

    def forward(self, tokens):
        code = self.convolution(self.embedding(tokens).mT).amax(2)
        return self.out(code.view(code.size(0), -1)).log_softmax(1)


JOINS = {
    "the paper's": lambda m, c, x: torch.cat([c.max(dim=2).values, m.sizes(x)], dim=1).relu(),
    "no ReLU": lambda m, c, x: torch.cat([c.max(2)[0], x], 1),
    "inputs first": lambda m, c, x: torch.cat((m.sizes(x).relu(), c.relu().amax(-1)), dim=1),
    "normalised": lambda m, c, x: torch.cat(
        [m.pool(nn.functional.relu(m.norm(c))).squeeze(-1), torch.tanh(m.sizes(x))], 1
    ),
    "dense code": lambda m, c, x: torch.cat([m.code(c.amax(2)).relu(), x], 1),
    "dense both": lambda m, c, x: torch.cat([m.sizes(x).relu(), m.code(c.amax(2)).relu()], 1),
    "inputs unused": lambda m, c, x: c.amax(2).relu(),
}
MODULES = {
    "linear": lambda: nn.LazyLinear(2),
    "dense": lambda: nn.Sequential(
        *(nn.BatchNorm1d(9), nn.Linear(9, 12), nn.ReLU(), nn.Dropout(0.2)),
        *(nn.Linear(12, 6, bias=False), nn.BatchNorm1d(6, affine=False), nn.ReLU(inplace=True)),
        nn.Linear(6, 2),
    ),
    "sigmoid first": lambda: nn.Sequential(nn.LazyLinear(5), nn.Sigmoid(), nn.Linear(5, 2)),
    "ends in ReLU": lambda: nn.Sequential(nn.LazyLinear(2), nn.ReLU()),
    "tokens alone": TokensAlone,
    **{name: lambda join=join: Branches(join) for name, join in JOINS.items()},
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("name", MODULES)
def test_a_module_is_exported(exported, make_table, name):
    fitted = clone(TorchClassifier(MODULES[name](), length=40, epochs=3)).fit(make_table())
    test = make_table(seed=1)
    truth = fitted.module_(*fitted.samples(test)).softmax(dim=1).detach().numpy()
    assert np.ptp(truth[:, 0]) > 0.01
    assert np.abs(exported(fitted, test) - truth).max() < 1e-5


def test_a_module_learns_and_is_left_as_it_was(make_table):
    module = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 3))
    before = module[0].weight.clone()
    fits = [TorchClassifier(module, epochs=40).fit(make_table((1, 2, 4))) for _ in range(2)]
    test = make_table((1, 2, 4), seed=1)
    assert fits[0].score(test) > 0.75
    assert np.array_equal(*(fitted.predict_proba(test) for fitted in fits))
    assert torch.equal(module[0].weight, before)


def test_a_trained_module_keeps_its_weights(saved, make_table):
    module = nn.Linear(1, 2)
    module.load_state_dict({"weight": torch.tensor([[0.0], [1]]), "bias": torch.tensor([0.0, -20])})
    table = make_table()
    model = saved(TorchClassifier(module, inputs=Inputs(["log2(transfer)"]), epochs=0).fit(table))
    small, large = model.decide(table.kernels[0]).rule
    assert (small["decision"], large["decision"]) == ("cpu", "gpu")
    assert small["max_transfer"] == pytest.approx(2**20, rel=0.01)


@pytest.mark.parametrize(
    "module, cause",
    [
        (lambda: nn.Sequential(nn.LazyLinear(4), nn.GELU(), nn.Linear(4, 2)), "GELU"),
        (lambda: Branches(JOINS["no ReLU"], padding=1), "padding"),
        (lambda: Branches(lambda m, c, x: c.mean(2)), "mean"),
        (lambda: Branches(lambda m, c, x: m.sizes(x) + m.sizes(x)), "add"),
        (lambda: Branches(lambda m, c, x: x if x.sum() > 0 else -x), "control flow"),
    ],
)
def test_an_unknown_layer_is_named(saved, make_table, module, cause):
    fitted = TorchClassifier(module(), length=20, epochs=0).fit(make_table())
    with pytest.raises(UsageError, match=f"{cause}.* not exported. A build can run Linear"):
        saved(fitted)


def test_a_change_of_shape_that_drops_values_is_caught(saved, make_table):
    module = Branches(lambda m, c, x: c[:, :, 0])
    with pytest.raises(PydevmapError, match="the model file cannot hold"):
        saved(TorchClassifier(module, length=20, epochs=3).fit(make_table()))


@pytest.mark.parametrize(
    "module, cause",
    [(lambda: nn.LazyLinear(1), "each of the 2 choices"), (lambda: nn.Linear(3, 2), "2x9 and 3x2")],
)
def test_a_module_of_the_wrong_size_says_so(make_table, module, cause):
    with pytest.raises(PydevmapError, match=cause):
        TorchClassifier(module()).fit(make_table())
