"""Run every benchmark in this folder, one after another, or only those that are named.

Each prints its figures beside its peer's. Run them on an idle machine, after
`pip install ir2vec parasail` for the peers and the packages that debian_safety.py names. All of
them take about two hours on 2 cores.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path


def main():
    here = Path(__file__).resolve()
    scripts = {path.stem: path for path in sorted(here.parent.glob("[!_]*.py")) if path != here}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(scripts))
    names = parser.parse_args().names or list(scripts)
    if unknown := [name for name in names if name not in scripts]:
        parser.error(f"no benchmark is named {', '.join(unknown)}")
    failed = []
    for name in names:
        print(f"\n== {name}", flush=True)
        start = time.monotonic()
        if subprocess.run([sys.executable, scripts[name]], check=False).returncode:
            failed.append(name)
        print(f"-- {time.monotonic() - start:.0f} s", flush=True)
    if failed:
        sys.exit(f"could not finish: {', '.join(failed)}")


if __name__ == "__main__":
    main()
