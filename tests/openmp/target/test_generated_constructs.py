"""The plain build's run on the x86-64 offload device is the oracle."""

import pytest

from .constructs import AT_LAUNCH, Batch, generate, run_offloading

ON_HOST = "-fdevmap-decisions=host.json"
RULES = ("copied-back", "declared", "place", "addresses", "unmapped", "chosen", "plain")


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    return Batch(generate(1), tmp_path_factory.mktemp("constructs"))


def test_the_harmless_move_and_no_result_changes(batch):
    program = batch.applied(ON_HOST)
    assert batch.compare(program) == (set(), batch.named(None))
    assert batch.refused(program) == batch.named(*RULES)
    assert batch.compare(program, PYDEVMAP="off") == (set(), set())
    assert batch.compare(program, OMP_TARGET_OFFLOAD="MANDATORY") == (set(), set())
    assert batch.compare(program, OMP_TARGET_OFFLOAD="disabled") == (set(), set())


def test_a_first_optimised_build_moves_small_constructs(tmp_path):
    batch = Batch(generate(2), tmp_path, ["-O2", "-g"])
    changed, moved = batch.compare(batch.applied())
    assert not changed
    assert moved <= batch.named(None)
    assert len(moved) >= 0.8 * len(batch.named(None))


def test_each_rule_that_is_switched_off_is_missed(batch):
    # Two more checks also notice a query of the place. A device pointer could crash the host.
    skipped = ",".join({*RULES, "identity"} - {"unmapped"})
    changed, moved = batch.compare(
        batch.applied(ON_HOST, "-Xclang=-mllvm", f"-Xclang=-pydevmap-skip-check={skipped}")
    )
    assert batch.named("copied-back", "declared", "place", "addresses") <= changed
    assert batch.named("chosen") & moved


def test_data_that_are_present_would_give_another_result_on_the_host(batch):
    on_device, _ = run_offloading([batch.plain])
    on_host, _ = run_offloading([batch.plain], OMP_TARGET_OFFLOAD="disabled")
    differing = {
        line.split()[0] for line in set(on_device.splitlines()) - set(on_host.splitlines())
    }
    held = {case.name for case in batch.cases if "x[20] = 99" in case.text}
    assert held & batch.named(AT_LAUNCH)
    assert held <= differing
