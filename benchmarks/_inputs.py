"""Where benchmarks get the data sets and the code that may not be committed."""

import os
import subprocess
from pathlib import Path

_DATA = os.environ.get("PYDEVMAP_TEST_DATA", Path(__file__).resolve().parents[2] / "shared/data")
_DEBIAN = "http://deb.debian.org/debian"


def add_data_option(parser):
    parser.add_argument("--data", type=Path, default=_DATA, help="the folder of the data sets")


def unpack_debian_packages(names, folder):
    """Download binary packages, and unpack them all under `folder`."""
    download = ["apt-get", "download", "-qq", "-oAPT::Sandbox::User=", *names]
    subprocess.run(download, cwd=folder, check=True)
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg-deb", "-x", package, folder], check=True)


def unpack_debian_source(name, folder):
    """Download and unpack a source package under `folder`, unless it is there. Return its path.

    apt gets an index of its own, so the system needs no deb-src line and is left as it is.
    """
    if not any(folder.glob(f"{name}-*/debian")):
        index = folder.resolve() / "apt"
        (index / "lists/partial").mkdir(parents=True, exist_ok=True)
        (index / "sources.list").write_text(f"deb-src {_DEBIAN} bookworm main\n")
        settings = {
            "APT::Sandbox::User": "",
            "Dir::Etc::SourceList": index / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State::Lists": index / "lists",
            "Dir::Cache": index,
        }
        apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
        for command in (["update"], ["source", name]):
            subprocess.run([*apt, *command], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return next(folder.glob(f"{name}-*/debian")).parent
