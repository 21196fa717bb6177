"""Download the published data sets, pinned by commit and SHA-256."""

import hashlib
import tarfile
import urllib.parse
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from urllib3 import BaseHTTPResponse

from pydevmap.atomic import write_atomically
from pydevmap.data.download import download
from pydevmap.data.published import CLGEN, CLGEN_ARCHIVE, DEVMAP, IR_FOLDER, devmap_ir_names
from pydevmap.data.row_kernels import Progress
from pydevmap.data.sheet import read_sheet
from pydevmap.errors import PydevmapError

GITHUB = "https://raw.githubusercontent.com"

_CONNECTIONS = 8
_MAX_FILE_BYTES = 16 << 20
_GITHUB_ARCHIVES = "https://codeload.github.com"


@dataclass(frozen=True)
class DataSet:
    """A data set's files, under `origin`: OWNER/REPOSITORY/COMMIT/FOLDER.

    The IR files are those that the first table names. `ir_digest` is the SHA-256 of what
    `sha256sum` prints for them in the order of their names.
    """

    title: str
    origin: str
    digests: dict[str, str]
    ir_origin: str | None = None
    ir_digest: str | None = None


DATA_SETS = {
    "devmap": DataSet(
        DEVMAP,
        "ChrisCummins/paper-end2end-dl/df6fa690cbf18bdcab23f26c5832f36884f037b5/data/case-study-a",
        {
            "cgo17-amd.csv": "0076271192aa9a0a7c21aa9a637e34cd4460f8e21e756215dd23ffb2ae62dc62",
            "cgo17-nvidia.csv": "095c1ccef333e0a65e0e70b3ebde0aef851b61528ec46496a5d1687905abd099",
        },
        "IITH-Compilers/IR2Vec/76b3142a5d845d9d7caef548698f47a7a372e8c8"
        "/experiments/Device_Mapping/data/kernels_ir",
        "cf5bbbbe99da59ab850acc2c9d6f9be9ef587cef5e99f3b541339c54880e805a",
    ),
    "clgen": DataSet(
        CLGEN,
        "ChrisCummins/paper-synthesizing-benchmarks/0abaa99e75b28829e2823d5cc026e34ba8f418ec/data",
        {
            "amd-clgen.csv": "276a517cd0710519f2c1f0afd23ae46110451fb1378553635a701f516d4c5ea7",
            "nvidia-clgen.csv": "bcdc6a07383973387f05310a2900ecd72f6402fbf26b4503ea52b08db7b2fa26",
            CLGEN_ARCHIVE: "0bbd1b737f2537305e4db09b2971a5fa848b7c3a978bff6b570f45d1a488a72c",
        },
    ),
}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _listing_digest(files: dict[str, bytes]) -> str:
    return _digest("".join(f"{_digest(files[name])}  {name}\n" for name in sorted(files)).encode())


def _unpack(url: str, wanted: dict[str, Path], progress: Progress) -> None:
    """Read a repository's archive as far as the last of the files that are `wanted`, by path."""

    def read(response: BaseHTTPResponse) -> None:
        left = dict(wanted)
        with tarfile.open(fileobj=response, mode="r|gz") as archive:
            for member in archive:
                target = left.pop(member.name.partition("/")[2], None)
                if target and member.isfile() and (file := archive.extractfile(member)):
                    write_atomically(target, file.read(_MAX_FILE_BYTES))
                    if progress:
                        progress(len(wanted) - len(left), len(wanted))
                if not left:
                    return

    # What the archive does not give is then fetched file by file.
    with suppress(PydevmapError, tarfile.TarError, EOFError, zlib.error):
        download(url, read)


def _download(address: str, origin: str, targets: dict[str, Path], progress: Progress) -> None:
    """Fill each file of `targets` that does not exist yet."""
    missing = {name: path for name, path in targets.items() if not path.exists()}
    if len(missing) > _CONNECTIONS and origin.count("/") >= 3:
        owner, repository, commit, folder = origin.split("/", 3)
        host = _GITHUB_ARCHIVES if address == GITHUB else address
        wanted = {f"{folder}/{name}": path for name, path in missing.items()}
        _unpack(f"{host}/{owner}/{repository}/tar.gz/{commit}", wanted, progress)
    names = [name for name, path in missing.items() if not path.exists()]

    def save(name: str) -> None:
        url = f"{address}/{origin}/{urllib.parse.quote(name)}"
        write_atomically(targets[name], download(url, lambda body: body.read(_MAX_FILE_BYTES)))

    with ThreadPoolExecutor(_CONNECTIONS) as pool:
        for done, _ in enumerate(pool.map(save, names), len(targets) - len(names) + 1):
            if progress:
                progress(done, len(targets))


def _provide(
    address: str,
    origin: str,
    folder: Path,
    names: Sequence[str],
    is_pinned: Callable[[dict[str, bytes]], bool],
    progress: Progress,
) -> None:
    """Download the files unless they are already right. Until checked, they end in `.part`."""
    files = {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}
    if len(files) == len(names) and is_pinned(files):
        return
    folder.mkdir(parents=True, exist_ok=True)
    parts = {name: folder / f"{name}.part" for name in names}
    # Only the whole set has a digest: first trust the files that are there, and then none.
    kept = {name: content for name, content in files.items() if len(files) < len(names)}
    resumed = bool(kept) or any(part.exists() for part in parts.values())
    for trusted in [kept, {}] if resumed else [{}]:
        fetched = {name: part for name, part in parts.items() if name not in trusted}
        _download(address, origin, fetched, progress)
        if is_pinned(trusted | {name: part.read_bytes() for name, part in fetched.items()}):
            for name, part in fetched.items():
                part.replace(folder / name)
            return
        for part in parts.values():
            part.unlink(missing_ok=True)
    source = f"{address}/{origin}" + f"/{names[0]}" * (len(names) == 1)
    raise PydevmapError(f"{source}: the SHA-256 is not the pinned one, so it was not kept")


def fetch(
    data_set: DataSet, folder: Path, server: str = GITHUB, progress: Progress = None
) -> list[Path]:
    """Put a data set into `folder`, and return its tables."""
    server = server.rstrip("/")
    for name in data_set.digests:
        _provide(
            server,
            data_set.origin,
            folder,
            [name],
            lambda files: all(_digest(files[each]) == data_set.digests[each] for each in files),
            progress,
        )
    tables = [folder / name for name in data_set.digests if name.endswith(".csv")]
    if data_set.ir_origin:
        _provide(
            server,
            data_set.ir_origin,
            folder / IR_FOLDER,
            sorted(set(devmap_ir_names(read_sheet(tables[0])))),
            lambda files: _listing_digest(files) == data_set.ir_digest,
            progress,
        )
    return tables
