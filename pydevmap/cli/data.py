"""pydevmap data fetch NAME"""

import argparse
import sys
from pathlib import Path

from pydevmap.cli.output import print_json, progress_bar
from pydevmap.data.fetch import DATA_SETS, GITHUB, fetch
from pydevmap.data.published import TERMS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["fetch"])
    parser.add_argument("name", choices=DATA_SETS, type=str.lower)
    parser.add_argument("-o", "--output", type=Path, metavar="FOLDER", help="default: ./NAME")
    parser.add_argument(
        "--mirror", default=GITHUB, metavar="URL", help="a server with the paths of %(default)s"
    )


def run(args: argparse.Namespace) -> int:
    data_set = DATA_SETS[args.name]
    print(f"{data_set.title}\nTerms: {TERMS}", file=sys.stderr)
    with progress_bar("Downloading") as progress:
        tables = fetch(data_set, args.output or Path(args.name), args.mirror, progress)
    if args.json:
        print_json({"data": data_set.title, "terms": TERMS, "tables": list(map(str, tables))})
    else:
        print(*tables, sep="\n")
    return 0
