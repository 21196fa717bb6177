"""Random OpenMP programs whose printed result is the same with any number of threads."""

import random

SCHEDULES = [
    "",
    "schedule(static, 3)",
    "schedule(dynamic)",
    "schedule(guided, 2)",
    "schedule(runtime)",
]
HEADS = [
    "int i = 0; i < {bound}; i++",
    "long i = {bound} - 1; i >= 0; i -= 2",
    "unsigned i = 1; i < (unsigned){bound}; i += step",
    "short i = 2; i <= {bound} - 1; ++i",
]
BOUNDS = [
    "n",
    "97",
    "job->size",
    "limit",
    "(int)job->items.size()",
    "(n < 40 ? n : 40)",
    "n / step",
]
STATEMENTS = [
    "a[i] = a[i] * {k} + i;",
    "sum += a[i] ^ {k};",
    "if (a[i] % {k} == 0) continue;",
    "for (int j = 0; j < i; j++) {{ unsigned t = j * {k}; if (t > a[i]) break; sum += t; }}",
    "for (unsigned s = 64; s; s >>= 1) a[i] += s / step;",
    "switch (a[i] & 3) {{ case 0: sum++; break; case 2: continue; default: a[i]++; }}",
    "a[i] += fibonacci(i % 7);",
    "try {{ a[i] = checked(a[i]); }} catch (unsigned thrown) {{ sum += thrown; }}",
    "a[i] = [&](auto x) {{ return twice(x) + n; }}(a[i]);",
    "{{ std::vector<unsigned> own(3, i); sum += own[{k} % 3]; }}",
    "\n#pragma omp atomic\nshared += a[i];",
    "\n#pragma omp critical\nlocked += i * {k};",
    "\n#pragma omp task firstprivate(i)\n{{\n#pragma omp atomic\nshared += i;\n}}",
    "\n#pragma omp parallel for reduction(+ : sum)\nfor (int j = 0; j < 4; j++) sum += j + a[i];",
]
PRELUDE = """
#include <cstdio>
#include <vector>
struct Job { int size; std::vector<int> items; };
unsigned a[256], shared, locked; int limit;
static unsigned fibonacci(unsigned n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static unsigned checked(unsigned x) { if (x % 5 == 0) throw x; return x + 1; }
template <typename T> T twice(T x) { return x + x; }
"""


def _loop(draw):
    head = draw.choice(HEADS).format(bound=draw.choice(BOUNDS))
    body = " ".join(s.format(k=draw.randint(2, 9)) for s in draw.choices(STATEMENTS, k=3))
    return f"{draw.choice(SCHEDULES)} reduction(+ : sum)\nfor ({head}) {{ {body}\n}}"


def _region(draw):
    return draw.choice(
        [
            f"#pragma omp parallel for {_loop(draw)}",
            f"#pragma omp parallel for if (n > 5) {_loop(draw)}",
            f"#pragma omp parallel for num_threads(3) {_loop(draw)}",
            f"#pragma omp parallel\n{{\n#pragma omp for {_loop(draw)}\n"
            f"#pragma omp single\nshared ^= 5;\n#pragma omp for {_loop(draw)}\n}}",
            f"#pragma omp parallel\nfor (int round = 0; round < 2; round++) {{\n"
            f"#pragma omp for {_loop(draw)}\n}}",
            "#pragma omp parallel sections\n{\n#pragma omp section\na[0]++;\n"
            "#pragma omp section\na[1] += n;\n}",
            "#pragma omp target map(tofrom : a[0:64])\n#pragma omp parallel for\n"
            "for (int i = 0; i < 64; i++) a[i] += n;",
            "#pragma omp parallel for ordered\nfor (int i = 0; i < n; i++) {\n"
            "#pragma omp ordered\nshared = shared * 3 + i;\n}",
        ]
    )


def generate(seed, functions):
    """Return C++ with the functions f0, f1, ..., each of which starts with one region."""
    draw = random.Random(seed)
    definitions = "".join(
        f"unsigned f{n}(int n, int step, Job *job) {{ unsigned sum = 0;\n"
        f"{_region(draw)}\nreturn sum; }}\n"
        for n in range(functions)
    )
    calls = "".join(f'std::printf("%u ", f{n}(n, 1 + n % 3, &job));\n' for n in range(functions))
    return f"""{PRELUDE}{definitions}
int main() {{
  for (int n : {{0, 3, 50, 200}}) {{
    Job job{{n, std::vector<int>(n)}};
    limit = n;
    {calls}
  }}
  for (unsigned word : a) shared = shared * 31 + word;
  std::printf("%u %u\\n", shared, locked);
}}
"""
