"""Where benchmarks get the data sets and the code that may not be committed."""

import os
import subprocess
import tarfile
from pathlib import Path

_DATA = os.environ.get("PYDEVMAP_TEST_DATA", Path(__file__).resolve().parents[2] / "shared/data")
_DEBIAN = "http://deb.debian.org/debian"


def add_data_option(parser):
    parser.add_argument("--data", type=Path, default=_DATA, help="the folder of the data sets")


def add_failures_option(parser, name):
    default = Path(__file__).resolve().parents[1] / "build/failures" / name
    text = f"the folder that keeps what fails (default: build/failures/{name})"
    parser.add_argument("--failures", type=Path, default=default, help=text)


def unpack_debian_packages(names, folder):
    """Download binary packages, and unpack them all under `folder`."""
    download = ["apt-get", "download", "-qq", "-oAPT::Sandbox::User=", *names]
    subprocess.run(download, cwd=folder, check=True)
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg-deb", "-x", package, folder], check=True)


def _get_source(arguments, folder):
    """apt gets an index of its own, so the system needs no deb-src line and is left as it is."""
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
    for command in (["update"], ["source", *arguments]):
        subprocess.run([*apt, *command], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def unpack_debian_source(name, folder):
    """Download and unpack a source package under `folder`, unless it is there. Return its path."""
    if not any(folder.glob(f"{name}-*/debian")):
        _get_source([name], folder)
    return next(folder.glob(f"{name}-*/debian")).parent


def unpack_debian_source_part(name, part, folder):
    """Do the same for one folder of a large package, without Debian's patches."""
    pattern = f"{name}_*/{part}"
    if not any(folder.glob(pattern)):
        _get_source(["--download-only", name], folder)
        with tarfile.open(next(folder.glob(f"{name}_*.orig.tar.xz"))) as archive:
            wanted = (each for each in archive if each.name.partition("/")[2].startswith(part))
            archive.extractall(folder, wanted, filter="data")
    return next(folder.glob(pattern))
