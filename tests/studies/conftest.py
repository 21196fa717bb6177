import csv
import itertools

import pytest

from pydevmap import read_table

_BODIES = {
    "gpu": "float x = a[i]; for (int k = 0; k < n; k++) x = sqrt(x * x + {0}.5f); a[i] = x;",
    "cpu": "if (b[i] > {0}) b[b[i] % n] = i ^ n;",
    "either": "a[i] += a[i + {0}];",
}


@pytest.fixture(scope="session")
def own_csv(tmp_path_factory):
    """24 kernels in 12 programs and 2 suites, at two sizes. A third prefer the GPU when large."""
    folder = tmp_path_factory.mktemp("own")
    rows, kernels = [], []
    for number, (winner, body) in zip(range(24), itertools.cycle(_BODIES.items())):
        kernels.append(
            f"kernel void k{number}(global float *a, global int *b, int n) {{\n"
            f"  int i = get_global_id(0); {body.format(number + 1)}\n"
            f"  {'b[i] *= n;' * (number % 4)}\n}}\n"
        )
        for transfer in (1024 + number, 2**24 + number):
            on_gpu = winner == "gpu" or (winner == "either" and transfer > 2**20)
            place = f"p{number // 2}", "ab"[number // 12]
            rows.append(["all.cl", f"k{number}", *place, transfer, 64, 2, 1 if on_gpu else 4])
    (folder / "all.cl").write_text("".join(kernels))
    header = "file kernel program suite transfer wgsize runtime_cpu runtime_gpu"
    with (folder / "own.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])
    return folder / "own.csv"


@pytest.fixture(scope="session")
def own_table(own_csv):
    return read_table(own_csv, keep_ir=True)
