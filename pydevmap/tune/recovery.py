"""The guardian of `tune`: leave a tree that the user's own build makes right."""

from pathlib import Path

from pydevmap.toolchain.guardian import await_death
from pydevmap.tune.dates import mark_stale, restore_dates
from pydevmap.tune.tree import build_folders, files_below


def main() -> None:
    orders = await_death()
    restore_dates(orders.get("dates", {}))
    if "command" in orders:
        files = files_below(build_folders(orders["command"]))
        mark_stale(Path(path) for path, now in files.items() if now.st_mtime_ns >= orders["start"])


if __name__ == "__main__":
    main()
