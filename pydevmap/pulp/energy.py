"""Energy by component, and the paper's dynamic features, from the counts of one call."""

import math
from collections.abc import Mapping
from pathlib import Path

from pydevmap.errors import PydevmapError
from pydevmap.pulp.cluster import PULP_OPEN, Cluster
from pydevmap.pulp.toml_file import read_toml

Counts = Mapping[str, int]
EnergyTable = dict[str, dict[str, float]]

DEFAULT_ENERGY = Path(__file__).with_name("energy.toml")
_L2_BANKS = 32
_MAX_FEMTOJOULES = 1e15


def read_energy_table(path: Path | None = None) -> EnergyTable:
    """Return the femtojoules of each state of each component: Table I's, or those in `path`.

    The file must have the same entries as the shipped one, but may leave out dma.transfer.
    """
    shipped = read_toml(DEFAULT_ENERGY)
    if path is None:
        return shipped
    table = read_toml(path)
    for component in [*table, *shipped]:
        if component not in shipped:
            raise PydevmapError(f"{path}: {component!r} is not one of {', '.join(shipped)}")
        states, known = table.get(component), shipped[component]
        if not isinstance(states, dict):
            raise PydevmapError(f"{path}: lacks the section [{component}]; see {DEFAULT_ENERGY}")
        if component == "dma":
            states.setdefault("transfer", known["transfer"])
        for state in [*states, *known]:
            value = states.get(state)
            if state not in known:
                raise PydevmapError(
                    f"{path}: {state!r} in [{component}] is not one of {', '.join(known)}"
                )
            if not (type(value) in (int, float) and 0 <= (value or 0) <= _MAX_FEMTOJOULES):
                raise PydevmapError(
                    f"{path}: {component}.{state} needs a number of femtojoules from 0 to 1e15"
                    + (", without quotes" if isinstance(value, str) else "")
                )
    return table


def _activity(counts: Counts, cluster: Cluster) -> dict[str, dict[str, int]]:
    """How often each component was in each state of the energy table."""
    cycles = counts["cycles"]
    moving, words_in, words_out = (
        counts.get(f"dma_{name}", 0) for name in ("cycles", "words_in", "words_out")
    )

    def banks(number: int, reads: int, writes: int) -> dict[str, int]:
        idle = max(0, number * cycles - reads - writes)
        return {"leakage": number * cycles, "read": reads, "write": writes, "idle": idle}

    return {
        "core": {
            "leakage": cluster.cores * cycles,
            "nop": counts["stall_cycles"],
            "alu": counts["insn_alu"] + counts["insn_periph"],
            "fp": counts["insn_fp"],
            "l1": counts["insn_tcdm"],
            "l2": counts["insn_l2"],
            "clock_gated": counts["sleep_cycles"],
        },
        "fpu": {
            "leakage": cluster.fpus * cycles,
            "operative": counts["insn_fp"],
            "idle": max(0, cluster.fpus * cycles - counts["insn_fp"]),
        },
        "l1_bank": banks(cluster.banks, counts["tcdm_reads"], counts["tcdm_writes"]),
        "l2_bank": banks(_L2_BANKS, counts["l2_reads"] + words_in, counts["l2_writes"] + words_out),
        "icache": {
            "leakage": cycles,
            "use": counts["insn"],
            "refill": counts["icache_shared_refills"],
        },
        "dma": {"leakage": cycles, "transfer": moving, "idle": cycles - moving},
        "other": {"leakage": cycles, "active": cycles},
    }


def energy_by_component(
    counts: Counts, table: EnergyTable, cluster: Cluster = PULP_OPEN
) -> dict[str, float]:
    """Return femtojoules. They are exact integers where the table's are."""
    return {
        component: sum(times * table[component][state] for state, times in states.items())
        for component, states in _activity(counts, cluster).items()
    }


def dynamic_features(counts: Counts, cluster: Cluster = PULP_OPEN) -> dict[str, float]:
    """Return Table III: two fractions of all cores' cycles, and sums over cores or banks."""
    core_cycles = cluster.cores * counts["cycles"] or math.inf
    return {
        "PE_idle": counts["stall_cycles"] / core_cycles,
        "PE_sleep": counts["sleep_cycles"] / core_cycles,
        "PE_alu": counts["insn_alu"],
        "PE_fp": counts["insn_fp"],
        "PE_l1": counts["insn_tcdm"],
        "PE_l2": counts["insn_l2"],
        "L1_idle": _activity(counts, cluster)["l1_bank"]["idle"],
        "L1_read": counts["tcdm_reads"],
        "L1_write": counts["tcdm_writes"],
        "L1_conflicts": counts["tcdm_conflicts"],
    }


def energy_of(counts: Counts, table: EnergyTable, cluster: Cluster = PULP_OPEN) -> float:
    return sum(energy_by_component(counts, table, cluster).values())
