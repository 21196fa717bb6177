"""The estimate of demand beside times that were measured, and beside what a team must pay."""

import pytest

from pydevmap import load, load_model

# Nanoseconds an iteration, serially, at -O2 with glibc on an AMD EPYC at about 3.7 GHz.
MEASURED = {
    "y[i] += 2 * x[i];": 0.30,
    "f[i] = g[i] + 3 * h[i];": 0.20,
    "y[i] = x[i] / z[i];": 0.75,
    "y[i] = sqrt(x[i]);": 2.8,
    "k[i] = at[i] / (l[i] | 1);": 1.9,
    "y[i] = exp(x[i]);": 6.1,
    "y[i] = pow(x[i], z[i]);": 13.7,
    "y[i] = pow(x[i], 2);": 0.22,
    "y[i] = powl(x[i], z[i]);": 528,
    "y[i] = tgamma(x[i] * 5);": 65,
    "y[i] = fmod(x[i] * 1e6, z[i]);": 26,
    "y[i] = floor(x[i]);": 3.2,
    "y[i] = big[i * 512];": 3.2,
    "y[i] = big[(at[i] * 7919u + salt) % (1u << 23)];": 10,
    "for (int j = 1; j < 60; j++) big[i * 60 + j] = big[i * 60 + j - 1] * 0.5 + x[j];": 74,
}
PARAMETERS = (
    "double *x, double *y, double *z, double *big, float *f, float *g, float *h, "
    "int *k, int *l, int *at, unsigned salt"
)


def regions(path, loops, trips):
    path.write_text(
        "#include <math.h>\n"
        + "".join(
            f"void f{number:02}({PARAMETERS}) {{\n#pragma omp parallel for {clause}\n"
            f"for (int i = 0; i < {trips}; i++) {{\n{body}\n}}}}\n"
            for number, (clause, body) in enumerate(loops)
        )
    )
    return sorted(load(path), key=lambda kernel: kernel.name)


def test_the_estimate_is_within_a_factor_of_three(tmp_path):
    kernels = regions(tmp_path / "a.c", [("", body) for body in MEASURED], 500)
    for kernel, (body, nanoseconds) in zip(kernels, MEASURED.items(), strict=True):
        assert 1 / 3 < kernel.fixed_demand / 500 / (3.7 * nanoseconds) < 3, body


@pytest.mark.parametrize(
    ("work", "decision"), [("1", 1), ("pow(tgamma(x[i]), tgamma(z[i]))", "all")]
)
def test_iterations_that_queue_stay_serial_unless_they_outweigh_the_queue(tmp_path, work, decision):
    loops = [
        ("schedule(dynamic)", f"y[i] = {work};"),
        ("", f"y[i] = {work};\n#pragma omp critical\n++*k;"),
        ("", f"y[i] = {work};\n#pragma omp atomic\nsalt++;"),
    ]
    model = load_model("cpu")
    decisions = [
        model.decide(kernel).decision for kernel in regions(tmp_path / "a.c", loops, 10**6)
    ]
    assert decisions == [decision] * 3
