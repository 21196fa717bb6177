import pytest

from pydevmap import PydevmapError
from pydevmap.pulp.energy import DEFAULT_ENERGY, dynamic_features, energy_of, read_energy_table

COUNTS = {
    **{"cycles": 1000, "insn": 2400, "stall_cycles": 1600, "sleep_cycles": 4000},
    **{"insn_alu": 1500, "insn_fp": 300, "insn_tcdm": 550, "insn_l2": 37, "insn_periph": 13},
    **{"tcdm_reads": 400, "tcdm_writes": 150, "tcdm_conflicts": 11},
    **{"l2_reads": 30, "l2_writes": 7, "icache_shared_refills": 21},
}


def test_the_sum_of_table_one():
    expected = (
        1000 * (8 * 182 + 4 * 191 + 16 * 49 + 32 * 105 + 774 + 165 + 46 + 655 + 2702)
        + (2558 * (1500 + 13) + (2468 + 299) * 300 + 3242 * 550 + 1011 * 37)
        + (1212 * 1600 + 20 * 4000)
        + (2543 * 400 + 2568 * 150 + 64 * (16000 - 550))
        + (2942 * 30 + 3480 * 7 + 13 * (32000 - 37))
        + (4492 * 2400 + 5932 * 21)
    )
    assert energy_of(COUNTS, read_energy_table()) == expected


def test_the_features_of_table_three():
    assert dynamic_features(COUNTS) == {
        **{"PE_idle": 0.2, "PE_sleep": 0.5, "PE_alu": 1500, "PE_fp": 300, "PE_l1": 550},
        **{"PE_l2": 37, "L1_idle": 15450, "L1_read": 400, "L1_write": 150, "L1_conflicts": 11},
    }


def test_a_replaced_table_changes_its_component_alone(cli_json, reference, tmp_path):
    table = tmp_path / "mine.toml"
    table.write_text(DEFAULT_ENERGY.read_text().replace("refill = 5932", "refill = 6932.5"))
    program = reference / "fdiv_f32_512_c8.elf"
    (before,) = cli_json("simulate", program)["calls"]
    (after,) = cli_json("simulate", program, "--energy", table)["calls"]
    extra = 1000.5 * before["icache_shared_refills"]
    assert after["energy_fj"] == before["energy_fj"] + extra
    before["energy_by_component_fj"]["icache"] += extra
    assert after["energy_by_component_fj"] == before["energy_by_component_fj"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[fpu]", "[fpu", "not a TOML file"),
        ("[fpu]", "[gpu]", "'gpu' is not one of core, fpu"),
        ("operative", "operating", r"'operating' in \[fpu\] is not one of"),
        ("operative = 299", "", "fpu.operative needs a number"),
        ("= 299", "= -1", "fpu.operative needs a number"),
        ("= 299", "= nan", "fpu.operative needs a number"),
        ("= 299", "= true", "fpu.operative needs a number"),
        ("[other]\nleakage = 655\nactive = 2702", "", r"lacks the section \[other\]"),
    ],
)
def test_bad_tables(tmp_path, old, new, cause):
    table = tmp_path / "mine.toml"
    table.write_text(DEFAULT_ENERGY.read_text().replace(old, new))
    with pytest.raises(PydevmapError, match=f"mine.toml: {cause}"):
        read_energy_table(table)
