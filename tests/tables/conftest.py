import pytest

from pydevmap.data.table import read_table
from pydevmap.data.table_writer import write_table


def kernel_ir(name, multiplications=1):
    steps = "".join(f"  %v{i + 1} = fmul float %v{i}, %v0\n" for i in range(multiplications))
    return (
        f"define spir_kernel void @{name}(ptr addrspace(1) %p) {{\n"
        f"  %v0 = load float, ptr addrspace(1) %p\n{steps}"
        f"  store float %v{multiplications}, ptr addrspace(1) %p\n  ret void\n}}\n"
    )


@pytest.fixture
def folder(tmp_path):
    """Holds one.ll, with the kernel saxpy, and two.ll, with blur and edge."""
    (tmp_path / "one.ll").write_text(kernel_ir("saxpy"))
    (tmp_path / "two.ll").write_text(kernel_ir("blur", 2) + kernel_ir("edge", 3))
    return tmp_path


@pytest.fixture(scope="session")
def write_lawful_table(tmp_path_factory):
    """Write 24 kernels, in 12 programs and 2 suites, at 6 sizes; `law` gives the costs."""
    folder = tmp_path_factory.mktemp("lawful")
    (folder / "all.ll").write_text("".join(kernel_ir(f"k{k}", k + 1) for k in range(24)))

    def write(name, law):
        rows = [
            {
                "file": folder / "all.ll",
                "kernel": f"k{k}",
                "program": f"p{k // 2}",
                "suite": f"s{k // 2 % 2}",
                "transfer": transfer,
                "wgsize": 64,
                **law(k + 1, transfer),
            }
            for k in range(24)
            for transfer in (16**power for power in range(1, 7))
        ]
        write_table(folder / name, rows)
        return folder / name

    return write


@pytest.fixture(scope="session")
def lawful_csv(write_lawful_table):
    """The CPU wins the three small sizes, and the GPU the three large ones."""
    return write_lawful_table(
        "lawful.csv",
        lambda work, size: {"runtime_cpu": size * (1 + work / 50), "runtime_gpu": 2e4 + size / 10},
    )


@pytest.fixture(scope="session")
def lawful(lawful_csv):
    return read_table(lawful_csv)
