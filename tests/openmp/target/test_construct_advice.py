"""Advice names a change, and is gone once that change is made."""

from pathlib import Path

import pytest

from pydevmap.decisions.decision import Decision

from .constructs import OFFLOAD
from .test_constructs import build, constructs

WIDE = "teams distribute parallel for"
SERIES = """\
double f(void) {{
  double total = 0;
#pragma omp target {} reduction(+: total) map(total)
  for (int k = 1; k <= 200000000; k++) total += 1.0 / ((double)k * k);
  return total;
}}
"""
ROWS = f"""\
void f(double *a) {{{{
#pragma omp target {WIDE} {{}}
  for (int i = 0; i < 200; i++)
    for (int j = 0; j < 100000; j++) a[i * 100000 + j] *= 3;
}}}}
"""
AXPY = f"""
#pragma omp target {WIDE} map(to: x[0:n]) map(y[0:n])
for (int i = 0; i < n; i++) y[i] += x[i];
"""


def advice(text):
    build(text, *OFFLOAD, "-g", "-c", "-fdevmap-model=nvidia-a100")
    return {item["kind"]: item for each in constructs("k.o").values() for item in each.advice_items}


def rounds(body, before=""):
    loop = f"for (int r = 0; r < 50; r++) {{ {body} }}"
    return f"{before}void f(int n, float *x, float *y, float **all) {{\n{loop}\n}}\n"


@pytest.mark.parametrize(
    ("directive", "change"), [("parallel for", WIDE), (f"{WIDE} num_teams(1)", "num_teams")]
)
def test_one_team_gets_one_compute_unit(directive, change):
    item = advice(SERIES.format(directive))["missing-teams"]
    assert (item["line"], item["assumes"]) == (3, None)
    assert item["gain"] > 10 and change in item["change"]
    assert not advice(SERIES.format(WIDE))


def test_teams_cannot_be_put_on_a_block():
    block = SERIES.format("map(total)\n{ total = 1;\n#pragma omp parallel for")
    block = block.replace("total) map(total)", "total)").replace("return", "} return")
    assert "other statements" in advice(block)["missing-teams"]["change"]


def test_too_few_items():
    item = advice(ROWS.format(""))["few-items"]
    assert item["line"] == 2 and item["gain"] > 5
    assert "200 items" in item["change"] and "collapse" in item["change"]
    assert not advice(ROWS.format("collapse(2)"))


def test_a_short_loop_that_only_waits_for_its_launch_gets_no_advice():
    assert not advice(ROWS.format("").replace("100000", "1"))


@pytest.mark.parametrize(
    ("text", "arrays"),
    [
        (rounds(AXPY), {"x", "y"}),
        (rounds(AXPY + "float *t = x; x = y; y = t;"), {"x", "y"}),
        (rounds(AXPY + "y[r] = 0;"), {"x"}),
        (rounds(AXPY + "use(y);", "void use(float *);"), {"x"}),
        (rounds(AXPY + "use(y);", "static void use(float *v) { v[3]++; }"), {"x"}),
        (rounds(AXPY + "x += n;"), {"y"}),
        (
            rounds("step(n, x, y);", f"static void step(int n, float *x, float *y) {{{AXPY}}}"),
            {"x", "y"},
        ),
        (rounds(AXPY + "n--;"), set()),
        (rounds("float *x = all[r], *y = all[r + 1];" + AXPY), set()),
        (rounds(AXPY + "float *t = x; x = y; y = t; x[0] = 1;"), set()),
        (rounds(AXPY).replace("{\n", "{\n#pragma omp target data map(x[0:n], y[0:n])\n", 1), set()),
    ],
)
def test_a_data_region_is_advised_for_arrays_that_the_host_leaves_alone(text, arrays):
    item = advice(text).get("repeated-copy")
    assert {name for name in "xy" if item and f"{name}[0:n]" in item["change"]} == arrays
    if item:
        assert "r < 50" in text.splitlines()[item["line"] - 1]
        assert item["gain"] > 1.2 and item["assumes"]


def test_every_form_of_report_shows_it_even_without_debug_information(cli, cli_json):
    build(SERIES.format("parallel for"), *OFFLOAD, "-c")
    [item] = [i for each in cli_json("report", "k.o")["decisions"] for i in each["advice_items"]]
    assert item["line"] == 3
    brief, full = cli("report", "k.o", "--html", "r.html"), cli("report", "k.o", "--details")
    for shown in (brief.stdout, full.stdout, Path("r.html").read_text()):
        assert "line 3, " in shown and item["change"] in " ".join(shown.split())
        assert "target construct" in shown and "OpenCL" not in shown


@pytest.mark.parametrize("gain", [0.5, float("nan"), 10**400, "2"])
def test_a_record_with_a_wrong_gain_is_refused(gain):
    item = {"kind": "few-items", "gain": gain, "change": ""}
    fields = {"id": "a", "kind": "device", "function": "f", "file": "k.c", "advice_items": [item]}
    with pytest.raises(ValueError, match="gain"):
        Decision.from_json(fields)
