"""The options of commands that run many independent tasks."""

import argparse

from pydevmap.tasks import Runner


def _jobs(text: str) -> int:
    if text != "-1" and not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of processes, nor -1")
    return int(text)


def add_runner_options(parser: argparse.ArgumentParser, jobs: int = 1) -> None:
    parser.add_argument(
        "--jobs",
        "-j",
        type=_jobs,
        default=jobs,
        metavar="N",
        help="run in N processes; -1 for one a core (default: %(default)s)",
    )
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address"
    )


def runner_from(args: argparse.Namespace) -> Runner:
    return Runner(args.jobs, args.scheduler)
