"""Print the energy of motion.c on 8 cores, and with the counts that -fdevmap=apply sets."""

import json
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).with_name("motion.c")


def simulate(*flags: str) -> tuple[float, int, str]:
    """Return the first call's nanojoules and cycles, and the program's checksum."""
    command = [sys.executable, "-m", "pydevmap", "simulate", "--json", str(SOURCE), *flags]
    result = json.loads(subprocess.check_output(command))
    first = result["calls"][0]
    return first["energy_fj"] / 1e6, first["cycles"], result["stdout"].split()[-1]


print("samples  8 cores (nJ)  applied (nJ)  saved  cycles")
for size in (256, 1024, 4096, 16384):
    plain, plain_cycles, expected = simulate(f"-DBYTES={size}")
    applied, applied_cycles, checksum = simulate(f"-DBYTES={size}", "-fdevmap=apply")
    if checksum != expected:
        sys.exit(f"the results differ: {checksum}, not {expected}")
    print(
        f"{size // 16:7}  {plain:12.1f}  {applied:12.1f}  {1 - applied / plain:5.1%}"
        f"  {applied_cycles / plain_cycles - 1:+6.1%}"
    )
