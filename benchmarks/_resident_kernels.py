"""The kernels of resident.py. Each turns a measured row into the launches of one repetition."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product

Row = dict[str, str]
PARAMETERS = ", ".join(
    [*(f"double *{name}" for name in "abcdefghuvwxyz"), "int *m", "long *zones"]
    + [f"double {name}" for name in ("p", "q", "r", "s", "t", "o")]
    + [f"int {name}" for name in ("sum", "low", "high")]
)


@dataclass(frozen=True)
class Work:
    """Each loop is its clauses, a new line and its code. All of them run `steps` times."""

    loops: list[str]
    steps: int = 1


def over(counts: Iterable[int], body: str, clauses: str = "", start: int = 0) -> str:
    heads = [
        f"for (long {index} = {start}; {index} < {start + count}; {index}++)"
        for index, count in zip("ijk", counts, strict=False)
    ]
    return f"collapse({len(heads)}) {clauses}\n{' '.join(heads)} {{ {body} }}"


def side(row: Row, rank: int) -> int:
    return round(float(int(row["size"]) ** (1 / rank)))


def along(*bodies: str, clauses: str = "") -> Callable[[Row], Work]:
    def write(row: Row) -> Work:
        n = row["size"]
        return Work([over([int(n)], body.replace("N", n + "L"), clauses) for body in bodies])

    return write


def nested_init(row: Row) -> Work:
    n = side(row, 3)
    return Work([over([n] * 3, f"a[(i * {n} + j) * {n} + k] = 1e-8 * i * j * k;")])


def jacobi(
    rank: int, flops: int, formula: Callable[[str, list[str]], str]
) -> Callable[[Row], Work]:
    """A sweep from a to b and one back. The row's flops give the number of time steps."""

    def write(row: Row) -> Work:
        n = side(row, rank)
        strides = [(n + 2) ** power for power in reversed(range(rank))]
        at = " + ".join(f"{i} * {stride}" for i, stride in zip("ijk", strides, strict=False))
        loops = []
        for old, new in ("ab", "ba"):
            pairs = [f"{old}[{at} - {stride}] + {old}[{at} + {stride}]" for stride in strides]
            loops.append(
                over([n] * rank, f"{new}[{at}] = {formula(f'{old}[{at}]', pairs)};", "", 1)
            )
        return Work(loops, round(int(row["flops"]) / (2 * flops * n**rank)))

    return write


def mean(centre: str, pairs: list[str]) -> str:
    return f"p * ({centre} + {' + '.join(pairs)})"


def diffused(centre: str, pairs: list[str]) -> str:
    return centre + "".join(f" + 0.125 * ({pair} - 2 * {centre})" for pair in pairs)


def maxwell(row: Row) -> Work:
    n = side(row, 2)
    at = f"i * {n + 1} + j"
    fields = [
        f"y[{at}] -= 0.5 * (z[{at}] - z[{at} - {n + 1}]);",
        f"x[{at}] -= 0.5 * (z[{at}] - z[{at} - 1]);",
        f"z[{at}] -= 0.7 * (x[{at} + 1] - x[{at}] + y[{at} + {n + 1}] - y[{at}]);",
    ]
    loops = [over([n], "y[i] = p;"), *(over([n, n], body, start=1) for body in fields)]
    return Work(loops, round(int(row["flops"]) / (11 * n * n)))


def divergence(row: Row) -> Work:
    """Of the velocity (u, v), in the listed quadrilaterals of a cylindrical mesh."""
    n = side(row, 2) + 4
    corners = {name: [f"{name}[l + {at}]" for at in (1, n + 1, n, 0)] for name in "xyuv"}
    body = "long l = zones[i];"
    for name, (a, b, c, d) in corners.items():
        body += f" double {name}i = ({a} + {b} - {c} - {d}) / 2;"
        body += f" double {name}j = ({b} + {c} - {d} - {a}) / 2;"
    body += (
        " double area = 1 / (xi * yj - xj * yi + p);"
        " a[l] = area * (ui * yj - uj * yi) + area * (vj * xi - vi * xj)"
        f" + ({' + '.join(corners['v'])}) / ({' + '.join(corners['y'])});"
    )
    return Work([over([int(row["size"])], body)])


def corners_of(row: Row) -> list[int]:
    n = side(row, 3) + 4
    return [i + n * (j + n * k) for k, j, i in product((0, 1), repeat=3)]


def volume(row: Row) -> Work:
    """Of each hexahedron, as three triple products. Its flops count the padding's zones too."""
    at = corners_of(row)

    def edge(name: str, head: int, tail: int) -> str:
        return f"({name}[i + {at[head]}] - {name}[i + {at[tail]}])"

    terms = []
    for one, other, third in ((1, 6, 3), (2, 5, 6), (4, 3, 5)):
        for x, y, z in ("xyz", "yzx", "zxy"):
            cross = (
                f"{edge(y, 7, other)} * {edge(z, third, 0)}"
                f" - {edge(z, 7, other)} * {edge(y, third, 0)}"
            )
            terms.append(f"({edge(x, 7, one)} + {edge(x, other, 0)}) * ({cross})")
    return Work([over([int(row["flops"]) // 72], f"a[i] = p * ({' + '.join(terms)});")])


def stencil_product(row: Row) -> Work:
    """A symmetric matrix of 27 diagonals, of which 14 are stored, times a vector."""
    n = side(row, 3) + 4
    offsets = [i + n * (j + n * k) for k, j, i in product((-1, 0, 1), repeat=3)]
    terms = [
        f"a[{abs(number - 13) * n**3} + l + {min(at, 0)}] * x[l + {at}]"
        for number, at in enumerate(offsets)
    ]
    return Work([over([int(row["size"])], f"long l = zones[i]; b[l] = {' + '.join(terms)};")])


def to_nodes(row: Row) -> Work:
    adds = "".join(f"\n#pragma omp atomic\nx[l + {at}] += part;" for at in corners_of(row))
    return Work([over([int(row["size"])], f"long l = zones[i]; double part = a[l] / 8;{adds}")])


def to_zones(row: Row) -> Work:
    nodes = " + ".join(f"x[l + {at}]" for at in corners_of(row))
    return Work([over([int(row["size"])], f"long l = zones[i]; a[l] = ({nodes}) / 8;")])


def moments(row: Row) -> Work:
    """25 moments of a flux in 32 groups. The two files differ in their number of directions."""
    directions = 6 if "gpu" in row else 64
    cell = "(i * 32 + j)"
    body = (
        f"for (int l = 0; l < {directions}; l++)"
        f" a[{cell} * 25 + k] += b[k * {directions} + l] * c[{cell} * {directions} + l];"
    )
    return Work([over([int(row["size"]) // (32 * directions), 32, 25], body)])


def summed(count: int, term: str, result: str) -> str:
    return f"double dot = 0; for (long l = 0; l < {count}; l++) dot += {term}; {result};"


def matrix_product(row: Row) -> Work:
    n, inner = side(row, 2), 1200
    term = f"p * a[i * {inner} + l] * b[l * {n} + j]"
    return Work([over([n, n], summed(inner, term, f"c[i * {n} + j] = q * c[i * {n} + j] + dot"))])


def two_matrices(row: Row) -> Work:
    n = side(row, 2)
    term = f"p * a[i * {n} + l] * x[l] + q * b[i * {n} + l] * x[l]"
    return Work([over([n], summed(n, term, "y[i] = dot"))])


def shortest_paths(row: Row) -> Work:
    n = side(row, 2)
    via = f"a[i * {n} + low] + a[low * {n} + j]"
    return Work([over([n, n], f"b[i * {n} + j] = __builtin_fmin(a[i * {n} + j], {via});")], n)


def columns(text: str, numbers: Iterable[int], joiner: str = " ") -> str:
    return joiner.join(text.replace("#", str(number)) for number in numbers)


_SUM = "reduction(+: s)"
_MIDPOINT = "double at = (i + 0.5) * p;"
GROUPS: dict[str, dict[str, Callable[[Row], Work]]] = {
    "streams": {
        "Stream_ADD": along("c[i] = a[i] + b[i];"),
        "Stream_COPY": along("c[i] = a[i];"),
        "Stream_MUL": along("b[i] = p * c[i];"),
        "Stream_TRIAD": along("a[i] = b[i] + p * c[i];"),
        "Basic_DAXPY": along("y[i] += p * x[i];"),
        "Basic_COPY8": along(
            " ".join(f"{to}[i] = {of}[i];" for to, of in zip("abcdefg", "huvwxyz", strict=True))
            + " ((long *)m)[i] = zones[i];"
        ),
        "Basic_INIT3": along("a[i] = b[i] = c[i] = -x[i] - y[i];"),
        "Basic_INIT_VIEW1D": along("a[i] = (i + 1) * p;"),
        "Basic_NESTED_INIT": nested_init,
        "Basic_MULADDSUB": along(
            "double l = x[i], k = y[i]; a[i] = l * k; b[i] = l + k; c[i] = l - k;"
        ),
        "Basic_IF_QUAD": along(
            "double l = b[i] * b[i] - 4 * a[i] * c[i];"
            " if (l >= 0) { l = __builtin_sqrt(l); x[i] = (l - b[i]) / (2 * a[i]);"
            " y[i] = (-l - b[i]) / (2 * a[i]); } else x[i] = y[i] = 0;"
        ),
        "Lcals_TRIDIAG_ELIM": along("a[i + 1] = z[i + 1] * (y[i + 1] - x[i]);"),
        "Lcals_PLANCKIAN": along("y[i] = u[i] / v[i]; w[i] = x[i] / (__builtin_exp(y[i]) - 1);"),
        "Lcals_INT_PREDICT": along(
            "a[i] = a[2 * N + i] + q * (a[4 * N + i] + a[5 * N + i]) + "
            + columns("(p + #) * a[# * N + i]", range(6, 13), " + ")
            + ";"
        ),
        "Lcals_DIFF_PREDICT": along(
            "double l = c[4 * N + i], k; "
            + columns("k = l - a[# * N + i]; a[# * N + i] = l; l = k;", range(4, 13))
            + " a[13 * N + i] = l;"
        ),
        "Apps_PRESSURE": along(
            "b[i] = p * (c[i] + 1);",
            "double l = b[i] * e[i]; if (__builtin_fabs(l) < q) l = 0; if (v[i] >= r) l = 0;"
            " a[i] = l < s ? s : l;",
        ),
    },
    "stencils": {
        "Lcals_FIRST_DIFF": along("x[i] = y[i + 1] - y[i];"),
        "Lcals_FIRST_SUM": along("x[i + 1] = y[i] + y[i + 1];"),
        "Lcals_HYDRO_1D": along("x[i] = q + y[i] * (r * z[i + 10] + t * z[i + 11]);"),
        "Lcals_EOS": along(
            "x[i] = u[i] + r * (z[i] + r * y[i]) + t * (u[i + 3] + r * (u[i + 2] + r * u[i + 1])"
            " + t * (u[i + 6] + q * (u[i + 5] + q * u[i + 4])));"
        ),
        "Apps_FIR": along(f"y[i] = {columns('(# - 2.5) * x[i + #]', range(16), ' + ')};"),
        "Polybench_JACOBI_1D": jacobi(1, 3, mean),
        "Polybench_JACOBI_2D": jacobi(2, 5, mean),
        "Polybench_HEAT_3D": jacobi(3, 15, diffused),
        "Polybench_FDTD_2D": maxwell,
        "Apps_VOL3D": volume,
        "Apps_DEL_DOT_VEC_2D": divergence,
        "Apps_MATVEC_3D_STENCIL": stencil_product,
        "Apps_ZONAL_ACCUMULATION_3D": to_zones,
    },
    "other": {
        "Stream_DOT": along("s += a[i] * b[i];", clauses=_SUM),
        "Basic_PI_REDUCE": along(_MIDPOINT + " s += p / (1 + at * at);", clauses=_SUM),
        "Basic_TRAP_INT": along(
            _MIDPOINT + " s += 1 / __builtin_sqrt((at - q) * (at - q) + r * r);", clauses=_SUM
        ),
        "Basic_REDUCE3_INT": along(
            "sum += m[i]; low = m[i] < low ? m[i] : low; high = m[i] > high ? m[i] : high;",
            clauses="reduction(+: sum) reduction(min: low) reduction(max: high)",
        ),
        "Basic_REDUCE_STRUCT": along(
            "s += x[i]; t += y[i]; p = __builtin_fmin(p, x[i]); q = __builtin_fmin(q, y[i]);"
            " r = __builtin_fmax(r, x[i]); o = __builtin_fmax(o, y[i]);",
            clauses="reduction(+: s, t) reduction(min: p, q) reduction(max: r, o)",
        ),
        "Basic_DAXPY_ATOMIC": along("\n#pragma omp atomic\ny[i] += p * x[i];"),
        "Basic_PI_ATOMIC": along(_MIDPOINT + "\n#pragma omp atomic\na[0] += p / (1 + at * at);"),
        "Apps_NODAL_ACCUMULATION_3D": to_nodes,
        "Apps_LTIMES": moments,
        "Polybench_GEMM": matrix_product,
        "Polybench_GESUMMV": two_matrices,
        "Polybench_FLOYD_WARSHALL": shortest_paths,
    },
}
