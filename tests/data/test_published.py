import csv
import hashlib
import io
import shutil
import tarfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from pydevmap import PydevmapError, load, read_table
from pydevmap.data import download
from pydevmap.data.fetch import DATA_SETS, DataSet, fetch

INVENTED = (
    ",benchmark,dataset,transfer,wgsize,oracle,runtime_cpu,runtime_gpu,src,seq\n"
    '0,my-suite-1.0-imaging-edge,default,64,0,CPU,1,2,"does not\ncompile",[1 2 ...]\n'
    "1,npb-3.3-XX-solve,A,64,8,GPU,2,1,other,[]\n"
)


@pytest.fixture
def server(monkeypatch):
    """Serves `files`, by path, on loopback. `faults` lists the answers to give first."""
    state = SimpleNamespace(files={}, requests=[], faults={})

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            content = state.files.get(self.path[1:])
            faults = state.faults.get(self.path[1:])
            status, headers = faults.pop(0) if faults else (404 if content is None else 200, {})
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content or b"")

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    monkeypatch.setattr(download, "_FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Server(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        state.url = f"http://127.0.0.1:{http.server_port}"
        yield state
        http.shutdown()


@pytest.fixture
def invented(server, folder):
    """A data set in DevMap's layout."""
    ir = {
        "my-suite-1.0-imaging-edge.ll": (folder / "two.ll").read_bytes(),
        "npb-3.3-XX-solve_A.ll": (folder / "one.ll").read_bytes(),
    }
    server.files = {"t/x-amd.csv": INVENTED.encode(), **{f"ir/{n}": c for n, c in ir.items()}}
    listing = "".join(f"{sha256(content)}  {name}\n" for name, content in ir.items())
    return DataSet(
        "x", "t", {"x-amd.csv": sha256(INVENTED.encode())}, "ir", sha256(listing.encode())
    )


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def test_a_fetched_data_set_is_read_from_its_ir(server, invented, folder):
    [path] = fetch(invented, folder / "new", server.url)
    table = read_table(path)
    assert [kernel.name for kernel in table.kernels] == ["edge", "saxpy"]
    assert table.programs.tolist() == ["my-suite-1.0-imaging", "npb-3.3-XX"]
    assert table.suites.tolist() == ["my-suite-1.0", "npb-3.3"]
    assert "Tahiti" in table.card["hardware"]
    shutil.rmtree(folder / "new/kernels_ir")
    with pytest.raises(PydevmapError, match="pydevmap data fetch devmap"):
        read_table(path)


def test_fetching_again_downloads_only_what_is_damaged(server, invented, folder):
    [path] = fetch(invented, folder, server.url)
    path.write_text("damaged")
    server.requests.clear()
    fetch(invented, folder, server.url)
    assert server.requests == ["/t/x-amd.csv"]
    assert path.read_text() == INVENTED


@pytest.mark.parametrize("name", ["t/x-amd.csv", "ir/npb-3.3-XX-solve_A.ll"])
def test_changed_or_missing_files_are_not_kept(server, invented, folder, name):
    server.files[name] += b"\n"
    with pytest.raises(PydevmapError, match="SHA-256 is not the pinned one"):
        fetch(invented, folder / "new", server.url)
    del server.files[name]
    with pytest.raises(PydevmapError, match=f"{name}: cannot download: Not Found"):
        fetch(invented, folder / "new", server.url)
    assert not list(folder.glob(f"new/**/{name.partition('/')[2]}"))


def test_passing_faults_are_retried_after_the_pause_that_is_asked(server, invented, folder):
    cut_short = (200, {"Content-Length": "99999"})
    server.faults["t/x-amd.csv"] = [(503, {}), cut_short, (429, {"Retry-After": "1"})]
    start = time.monotonic()
    [path] = fetch(invented, folder / "new", server.url)
    assert time.monotonic() - start >= 1
    assert (server.requests.count("/t/x-amd.csv"), path.read_text()) == (4, INVENTED)


@pytest.mark.parametrize(
    "faults",
    [[(500, {})] * 6, [(200, {"Content-Length": "99999"})] * 6, [(429, {"Retry-After": "3600"})]],
)
def test_a_second_run_resumes(server, invented, folder, faults):
    server.faults["ir/npb-3.3-XX-solve_A.ll"] = list(faults)
    with pytest.raises(PydevmapError, match="run this again"):
        fetch(invented, folder / "new", server.url)
    server.requests.clear()
    [path] = fetch(invented, folder / "new", server.url)
    assert server.requests == ["/ir/npb-3.3-XX-solve_A.ll"]
    assert len(read_table(path)) == 2
    assert not list(folder.rglob("*.part"))


def test_the_proxy_variables_are_obeyed(server, invented, folder, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    fetch(invented, folder / "direct", server.url)
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(PydevmapError, match="Not Found"):
        fetch(invented, folder / "proxied", server.url)
    assert server.requests[-1] == f"{server.url}/t/x-amd.csv"


def test_a_damaged_part_is_fetched_again(server, invented, folder):
    (folder / "kernels_ir").mkdir()
    (folder / "kernels_ir/npb-3.3-XX-solve_A.ll.part").write_text("damaged")
    assert len(read_table(fetch(invented, folder, server.url)[0])) == 2


@pytest.mark.parametrize(("kept_bytes", "requests"), [(None, 2), (40, 22)])
def test_many_files_come_in_one_archive_or_else_singly(server, tmp_path, kept_bytes, requests):
    ir = {f"s-1-p-k{number:02}.ll": b"; %d" % number for number in range(20)}
    table = "".join(f"{line.removesuffix('.ll')}\n" for line in ["benchmark", *ir]).encode()
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in {"other.ll": b"", **ir}.items():
            member = tarfile.TarInfo(f"repo-abc/data/ir/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    server.files = {f"me/repo/abc/data/ir/{name}": content for name, content in ir.items()}
    server.files |= {"t/x.csv": table, "me/repo/tar.gz/abc": packed.getvalue()[:kept_bytes]}
    listing = "".join(f"{sha256(content)}  {name}\n" for name, content in ir.items()).encode()
    data_set = DataSet("x", "t", {"x.csv": sha256(table)}, "me/repo/abc/data/ir", sha256(listing))
    fetch(data_set, tmp_path, server.url)
    assert len(server.requests) == requests
    assert {file.name: file.read_bytes() for file in (tmp_path / "kernels_ir").iterdir()} == ir


def test_the_command_shows_the_terms_before_it_downloads(cli, server, tmp_path):
    result = cli("data", "fetch", "clgen", "--mirror", server.url, cwd=tmp_path, status=1)
    assert "grants no licence" in result.stderr
    assert "0abaa99e75b28829e2823d5cc026e34ba8f418ec" in server.requests[0]


@pytest.mark.parametrize("name", DATA_SETS)
def test_the_pins_match_the_published_files(shared_data, server, tmp_path, name):
    data_set, original = DATA_SETS[name], shared_data / name
    files = [file for file in original.rglob("*") if file.is_file()]
    for file in files:
        origin = data_set.ir_origin if file.suffix == ".ll" else data_set.origin
        server.files[f"{origin}/{file.name}"] = file.read_bytes()
    fetch(data_set, tmp_path, server.url)
    assert all((tmp_path / f.relative_to(original)).read_bytes() == f.read_bytes() for f in files)


def test_devmap_keeps_every_row(shared_data):
    path = shared_data / "devmap/cgo17-nvidia.csv"
    table = read_table(path)
    groups = (table.suites, table.programs, table.source_ids, table.benchmarks)
    assert [len(set(values)) for values in groups] == [7, 71, 247, 256]
    with path.open(newline="") as file:
        oracle = [row["oracle"].lower() for row in csv.DictReader(file)]
    assert len(oracle) == 680
    assert [table.choices[label] for label in table.labels] == oracle
    by_name = dict(zip(table.benchmarks, table.kernels, strict=True))
    assert by_name["rodinia-3.1-cfd-time_step"].name == "time_step"
    assert all(kernel.tokens for kernel in table.kernels)


def test_clgen_kernels_are_those_of_their_own_files(shared_data, tmp_path):
    table = read_table(shared_data / "clgen/amd-clgen.csv")
    assert (len(table), len(set(table.kernels))) == (15919, 1000)
    with tarfile.open(shared_data / "clgen/clgen-1000.tar.bz2") as archive:
        for row in (0, 8000, 15918):
            name = table.benchmarks[row].removesuffix("-A")
            (tmp_path / name).write_bytes(archive.extractfile(f"clgen-1000/kernels/{name}").read())
            [alone] = load(tmp_path / name, ["-Wno-int-conversion"])
            assert (alone.id, alone.hash) == (table.kernels[row].id, table.kernels[row].hash)
