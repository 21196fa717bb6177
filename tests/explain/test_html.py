"""The page of `report --html`, as a parser and as a browser read it."""

import random
import shutil
import subprocess
from collections import Counter
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from pydevmap.data.knobs import ALL
from pydevmap.decisions.decision import Decision, Step
from pydevmap.emit.html import render_report
from pydevmap.toolchain.wrapper import run_wrapper

HOSTILE = "</title></svg></style><script>document.title=1</script><img src=x onerror=f()>\"'&amp;"
PLAIN = Decision("a.cl:k#0", "device", "k", "a.cl", 3, "toy", "gpu", 0.9, None, None)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def shape(self):
        return [(tag, sorted(attributes)) for tag, attributes in self.elements]


def named(name):
    """A decision with `name` in each place where text can stand."""
    rule = [{"max_transfer": 64, "decision": name, "abstained": name}, {"decision": "cpu"}]
    kernel = Decision(name, "device", name, name, 1, name, None, 0.5, rule, name)
    refusal = {"cause": name, "file": name, "line": 1, "remedy": name, "callees": [name]}
    formula = {"formula": f"b0 {name}", "bounds": [name], "exact": True}
    return [kernel, replace(kernel, refusal=refusal, demand=formula, only_if=formula)]


def test_hostile_names_are_only_text():
    page = Page(render_report(named(HOSTILE)))
    assert page.shape() == Page(render_report(named("x"))).shape()
    assert page.text.count(HOSTILE) >= 6


def test_invisible_characters_are_spelt_out():
    assert r"a\u202eb\x1b\udcff" in render_report(named("a\u202eb\x1b\udcff")).encode().decode()


def test_the_page_refers_to_nothing_outside_itself():
    text = render_report([PLAIN, *named("x")])
    assert not {"src", "href"} & {name for _, names in Page(text).shape() for name in names}
    assert text.count("url(") == text.count("url(#")
    assert "@import" not in text


def test_a_map_paints_each_size_with_the_first_step_that_matches():
    rule = [
        {"max_transfer": 1024, "max_wgsize": 16, "decision": "gpu"},
        {"max_transfer": 65536, "decision": "cpu"},
        {"decision": "gpu"},
    ]
    page = Page(render_report([replace(PLAIN, decision=None, rule=rule)]))
    last, middle, first = [each for tag, each in page.elements if tag == "rect" and "fill" in each]
    assert first["fill"] == last["fill"] != middle["fill"]
    # The axes run from 2^8 to 2^18 and from 2^2 to 2^6.
    assert [float(box["width"]) / float(last["width"]) for box in (first, middle)] == [0.2, 0.8]
    assert float(first["height"]) / float(last["height"]) == 0.5


def test_totals_and_an_empty_build():
    region = replace(PLAIN, kind="threads", file="b.c", decision=4, applied=True)
    text = Page(render_report([PLAIN, PLAIN, region])).text
    assert "2 OpenCL kernels1 OpenMP regions2 files1 changed2 advised" in text
    assert "No decisions were found" in render_report([])


@pytest.mark.parametrize(
    ("tree", "words"),
    [
        ({"tree": ["*", ["*", 3, ["bound", 0]], ["bound", 1]]}, "3 * n * (m + 1)"),
        ({}, "((3 * n) * (m + 1))"),  # Stored records have no tree.
    ],
)
def test_a_refusal_and_a_rule_over_demand(tree, words):
    refusal = {"cause": "it calls log", "file": "b.h", "line": 7, "remedy": "pin it", "callees": []}
    demand = {"formula": "((3 * b0) * b1)", "bounds": ["n", "m + 1"], "exact": True, **tree}
    region = replace(
        PLAIN, kind="threads", abstained="it calls log", refusal=refusal, demand=demand
    )
    text = Page(render_report([region.with_steps([Step({"demand": 999}, 1), Step({}, ALL)])])).text
    for part in ("b.h:7: it calls log", "pin it", words, "a best guess, not used"):
        assert part in text
    assert "serial below" not in text


def test_any_valid_record_renders():
    rng, decisions = random.Random(0), []
    for _ in range(300):
        sizes = ["max_transfer", "max_wgsize", "max_iterations"]
        rule = [
            {size: rng.choice([0, 1, 1000, 2**64, 10**400]) for size in rng.sample(sizes, bounds)}
            | {"decision": rng.choice(["cpu", "", f"d{rng.randrange(30)}"])}
            for bounds in rng.choices(range(4), k=rng.randrange(4))
        ]
        fields = {"decision": rng.choice([None, None, "gpu"]), "rule": rule}
        fields |= {"confidence": rng.choice([None, -1.5, 0, 1, 10**400])}
        decisions.append(Decision.from_json(PLAIN.to_json() | fields))
    assert Counter(tag for tag, _ in Page(render_report(decisions)).elements)["code"] == 300


def test_a_build_with_a_hostile_file_name_in_a_browser(cli, tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("needs a browser: apt-get install chromium")
    source = tmp_path / "<img src=x onerror=document.title=1>&'\".cl"
    source.write_text("kernel void twice(global float *y) { y[get_global_id(0)] *= 2; }")
    run_wrapper(["--target=spir64", "-c", "-emit-llvm", str(source), "-o", str(tmp_path / "k.bc")])
    cli("report", tmp_path / "k.bc", "--html", tmp_path / "page.html")

    command = [browser, "--headless", "--no-sandbox", "--disable-background-networking"]
    command += [f"--user-data-dir={tmp_path}/profile", "--dump-dom", f"file://{tmp_path}/page.html"]
    built = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert "<title>pydevmap decisions</title>" in built
    assert f"{source.name}:twice#0" in Page(built).text
    assert Page(built).shape() == Page((tmp_path / "page.html").read_text()).shape()
