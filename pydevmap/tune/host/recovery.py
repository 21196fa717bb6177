"""The guardian of `tune`: leave a tree that the user's own build makes right."""

import time
from pathlib import Path

from pydevmap.toolchain.guardian import after_death
from pydevmap.tune.host.dates import mark_stale, restore_dates
from pydevmap.tune.host.tree import build_folders, files_below, logged_outputs


def main() -> None:
    with after_death() as orders:
        restore_dates(orders.get("dates", {}))
        if "command" not in orders:
            return
        files = files_below(build_folders(orders["command"]))
        if orders.get("log"):
            files |= logged_outputs(Path(orders["log"]))
        lifetime = range(orders["start"], time.time_ns())
        mark_stale(path for path, status in files.items() if status.st_mtime_ns in lifetime)
        mark_stale(map(Path, orders.get("remade", ())))


if __name__ == "__main__":
    main()
