"""Where benchmarks get the data sets and the code that may not be committed."""

import os
import subprocess
from pathlib import Path

_DATA = os.environ.get("PYDEVMAP_TEST_DATA", Path(__file__).resolve().parents[2] / "shared/data")


def add_data_option(parser):
    parser.add_argument("--data", type=Path, default=_DATA, help="the folder of the data sets")


def unpack_debian_packages(names, folder):
    """Download binary packages, and unpack them all under `folder`."""
    download = ["apt-get", "download", "-qq", "-oAPT::Sandbox::User=", *names]
    subprocess.run(download, cwd=folder, check=True)
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg-deb", "-x", package, folder], check=True)
