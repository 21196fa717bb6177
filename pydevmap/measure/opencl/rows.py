"""What rows of OpenCL timings share, whether a sweep or a program made the launches."""

import re
from collections.abc import Mapping, Sequence

from pydevmap.data.kernel import Kernel
from pydevmap.data.knobs import Choice
from pydevmap.decisions.consent import Consent
from pydevmap.measure.growing_table import Row
from pydevmap.measure.timings import timing_cells

GROUP_SIZES = (16, 32, 64, 128, 256)

_GROUP_BUILTIN = re.compile(r"@\w*(get_(enqueued_)?local_|get_num_groups|(sub|work)_group)")


def cost_cells(
    choices: Sequence[Choice],
    seconds: Mapping[Choice, Sequence[float]],
    failures: Mapping[Choice, str],
) -> Row:
    """A choice that failed has no time, and its reason in `failed_CHOICE`."""
    return {
        **{f"runtime_{choice}": None for choice in choices},
        **timing_cells(seconds),
        **{f"failed_{choice}": reason for choice, reason in failures.items()},
    }


def describe_failures(failures: Mapping[Choice, str]) -> str:
    by_reason: dict[str, list[str]] = {}
    for choice, reason in failures.items():
        by_reason.setdefault(reason, []).append(str(choice))
    return "; ".join(f"{reason} (on {', '.join(names)})" for reason, names in by_reason.items())


def group_obstacle(kernel: Kernel, consent: Consent) -> str | None:
    """Say why a kernel, read with `keep_ir`, must keep its work-group size."""
    if "wgsize" in kernel.sizes:
        return f"it requires groups of {kernel.sizes['wgsize']}"
    sees_group = any(map(kernel.features.get, ("uses_groups", "op_barrier", "bytes_local")))
    is_in_doubt = sees_group or kernel.doubts or _GROUP_BUILTIN.search(kernel.ir or "")
    if is_in_doubt and not consent.forces(kernel):
        return f"its result may depend on the work-group size; if not, pass --force {kernel.name}"
    return None
