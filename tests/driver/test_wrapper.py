"""Plain clang is the oracle: the same status, messages and files, and one decision a kernel."""

import os
import pty
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from pydevmap.decisions.records import read_records
from pydevmap.toolchain.versions import PACKAGE
from pydevmap.toolchain.wrapper import WRAPPER

pytestmark = pytest.mark.usefixtures("project")
SCALE = ["a.c:scale#0"]
MORE_FILES = {
    "a b.c": "void f(int *x) {\n#pragma omp parallel\n  x[0] = 1;\n}\n",
    "r.rsp": '-fopenmp -c "a b.c" @inner.rsp',
    "inner.rsp": "\ufeff-o\r\n'a.o'\r\n",
    "cycle.rsp": "@cycle.rsp",
    "a.S": "#define NAME f\nNAME: .byte 0\n",
    "b.s": "g: .byte 0\n",
    "omp.cfg": "-fopenmp",
    "opencl.txt": "kernel void f() {}",
    "a.h": "int f(void);\n",
    "warns.c": "int f(void) { int unused; }\n",
    "broken.c": "int f( {\n",
    "-fdevmap.c": "int x;\n",
    "dep/keep": "",
    "obj/keep": "",
}
CASES = {
    "@r.rsp": ["a b.c:f#0"],
    "@missing.rsp": [],
    "@cycle.rsp": [],
    "-fopenmp -MMD -MP -MF dep/a.d -c a.c -o obj/a.o": SCALE,
    "-fopenmp -Wp,-MD,dep/a.d -S a.c": SCALE,
    "-c -M a.c": [],
    "-fopenmp -E a.c": [],
    "-Werror -fopenmp -fsyntax-only a.c": [],
    "--version": [],
    "-v": [],
    "-### -c a.c": [],
    "": [],
    "-print-search-dirs": [],
    "-cc1 -version": [],
    "-fopenmp main.c a.c -o prog": SCALE,
    "-Werror -fopenmp -c -x c /dev/null -o /dev/null": [],
    "-Werror -fopenmp -c a.S b.s": [],
    "-Xclang -fopenmp -c a.c": SCALE,
    "--config=./omp.cfg -c a.c": SCALE,
    "-x cl -c opencl.txt -o k.o": ["opencl.txt:f#0"],
    "-Werror -fopenmp -x c-header a.h -o a.pch": [],
    "-O2 -flto -fuse-ld=lld -fopenmp main.c a.c -o a": SCALE,
    "-flto=thin -fopenmp -c a.c": SCALE,
    "-O0 -fopenmp -save-temps -c a.c": SCALE,
    "-fopenmp -fno-integrated-as -fno-integrated-cc1 -c a.c": SCALE,
    "-fopenmp -c -o a.o -- a.c": SCALE,
    "-c ./-fdevmap.c -o -fdevmap=x": [],
    "-fopenmp -c -x c - -o in.o": [],
    "-Wall -c warns.c": [],
    "-c broken.c": [],
    "-c absent.c": [],
    "--no-such-flag -c a.c": [],
    "-target spir64 -emit-llvm -c k.cl": ["k.cl:saxpy#0"],
}


def files_in(project):
    return {
        str(path.relative_to(project)): path.read_bytes() if path.suffix in (".d", ".i") else None
        for path in project.rglob("*")
    }


def ids(*paths):
    return [decision.id for decision in read_records(*paths)]


def script(path, body):
    Path(path).write_text(f"#!/bin/sh\n{body}\n")
    Path(path).chmod(0o755)
    return str(Path(path).absolute())


@pytest.mark.parametrize("case", CASES)
def test_behaves_as_clang(case, project, run):
    for name, text in MORE_FILES.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)
    other = shutil.copytree(project, project.with_name("plain"))
    plain = run(f"clang-19 {case}", status=None, cwd=other, input="int x;")
    wrapped = run(f"pydevmap-cc {case}", status=plain.returncode, input="int x;")
    assert wrapped.stdout == plain.stdout
    assert wrapped.stderr == plain.stderr.replace(str(other), str(project))
    assert files_in(project) == files_in(other)
    assert ids(project) == CASES[case]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_loaded_bytes_are_those_of_plain_clang(clang, level, run):
    images = []
    for compiler in (clang, f"pydevmap-cc {clang}"):
        run(f"{compiler} {level} -fopenmp -c a.c")
        run("clang-19 -fopenmp -shared -Wl,--build-id=none a.o -o a.so")
        run("llvm-objcopy-19 -O binary a.so image")
        images.append(Path("image").read_bytes())
    assert images[0] == images[1]
    assert ids("a.so") == SCALE


@pytest.mark.parametrize("kind", ["full", "thin"])
def test_lto_programs_load_the_same_bytes(kind, run):
    images = []
    for compiler in ("clang-19", "pydevmap-cc"):
        run(f"{compiler} -O2 -flto={kind} -fuse-ld=lld -fopenmp -Wl,--build-id=none main.c a.c")
        images.append(run("llvm-objcopy-19 -O binary a.out -").stdout)
    assert images[0] == images[1]
    assert ids("a.out") == SCALE


def test_linking_alone_passes_werror(clang, run):
    run(f"pydevmap-cc {clang} -O1 -flto -c main.c a.c")
    lld = Path(clang).resolve().with_name("ld.lld")
    linker = f"--ld-path={lld}" if lld.exists() else ""
    result = run(f"pydevmap-cc {clang} -Werror -flto {linker} -fdevmap-wgsize=1 main.o a.o -o a")
    assert result.stderr == ""
    run("./a")


def test_cxx_wrapper_links_the_cxx_library(run):
    Path("x.cpp").write_text(
        "int main() {\n  int *x = new int;\n#pragma omp parallel\n  *x = 0;\n  return *x;\n}"
    )
    run("pydevmap-c++ -fopenmp x.cpp -o x")
    run("./x")
    assert ids("x") == ["x.cpp:main#0"]


def test_own_flags_in_response_files(run, write_pins):
    Path("inner.rsp").write_text(f"'{write_pins({SCALE[0]: 3}, 'my pins.json')}'")
    Path("r.rsp").write_text('-fopenmp -c a.c @inner.rsp -o "a \\"b\\".o"')
    run("pydevmap-cc @r.rsp")
    assert [each.decision for each in read_records('a "b".o')] == [3]


def test_response_file_from_a_pipe(run):
    run("pydevmap-cc @/dev/stdin", input="-fopenmp -c a.c")
    assert ids("a.o") == SCALE


def test_response_file_too_long_for_a_command_line(run):
    padding = f"-L{'x' * 1000}\n" * (os.sysconf("SC_ARG_MAX") // 1000)
    Path("r.rsp").write_text(f"-fdevmap=annotate -Qunused-arguments {padding} -fopenmp -c a.c")
    run("pydevmap-cc @r.rsp")
    assert ids("a.o") == SCALE


def test_command_line_overrules_the_environment(run, write_pins):
    env = {"PYDEVMAP_FLAGS": f"-fdevmap=apply {write_pins({SCALE[0]: 3})} -Rpass=pydevmap"}
    assert "remark" in run("pydevmap-cc -fopenmp -c a.c", env=env).stderr
    assert [each.applied for each in read_records("a.o")] == [True]
    run("pydevmap-cc -fopenmp -c a.c -fdevmap=off", env=env)
    run("clang-19 -fopenmp -c a.c -o plain.o")
    assert Path("a.o").read_bytes() == Path("plain.o").read_bytes()


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("-fdevmap=fast", "invalid value 'fast'"),
        ("-fdevmap", "expected -fdevmap=annotate"),
        ("-fdevmap-modle=x", "unknown argument '-fdevmap-modle=x'"),
        ("-fdevmap-transfer=-1", "whole number"),
        ("-fdevmap-wgsize=99999999999999999999", "whole number"),
        ("-fdevmap-model=tahiti", "shipped models are amd-"),
        ("-fdevmap-model=k.cl", "k.cl"),
        ("-fdevmap-decisions=absent.json", "No such file"),
        ("-fdevmap-decisions=.", "not a regular file"),
        ("-fdevmap-decisions=k.cl", "not valid JSON"),
    ],
)
def test_wrong_flag_fails_the_compile(flag, cause, run):
    message = run(f"pydevmap-cc -c main.c {flag}", status=1).stderr.splitlines()[0]
    assert "error: " in message and cause in message
    assert not Path("main.o").exists()


def test_depfile_names_the_pins(run, write_pins):
    run(["pydevmap-cc", write_pins({}, "my pins.json"), "-MMD", "-MP", "-c", "a.c"])
    target, *inputs = shlex.split(Path("a.d").read_text().splitlines()[0])
    assert (target, sorted(inputs)) == ("a.o:", ["a.c", "my pins.json"])


def test_plugin_is_loaded_where_arguments_are_out_of_sight(run):
    run("pydevmap-cc -c a.c -o 1.o", env={"CCC_OVERRIDE_OPTIONS": "#+-fopenmp"})
    run("pydevmap-cc -c a.c -o 2.o", env={"PYDEVMAP_CC": "clang-19 -fopenmp"})
    run(f"""pydevmap-cc {script("ompcc", 'exec clang-19 -fopenmp "$@"')} -c a.c -o 3.o""")
    Path("wide.rsp").write_text("-fopenmp", encoding="utf-16")
    run("pydevmap-cc @wide.rsp -c a.c -o 4.o")
    assert [ids(f"{number}.o") for number in range(1, 5)] == [SCALE] * 4


def test_colour_on_a_terminal():
    Path("w.c").write_text("int f(void) {}")
    reader, terminal = pty.openpty()
    env = {**os.environ, "TERM": "xterm"}
    env.pop("NO_COLOR", None)
    subprocess.run([WRAPPER, "-c", "w.c"], stderr=terminal, env=env, check=True)
    assert b"\x1b[" in os.read(reader, 4096)


def test_sigterm_leaves_no_compiler_running():
    os.mkfifo("never.c")
    process = subprocess.Popen([WRAPPER, "-c", "never.c"], start_new_session=True)
    with Path("never.c").open("w"):  # This returns once clang has opened its end.
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_same_names_stay_apart(run):
    for name in "xy":
        Path(name).mkdir()
        Path(name, "m.c").write_text(Path("a.c").read_text().replace("*= 2", "OP 2"))
    for output, flags in enumerate(["x/m.c -DOP=*=", "x/m.c -DOP==", "y/m.c -DOP=*="]):
        run(f"pydevmap-cc -fopenmp -c {flags} -o {output}.o")
    assert [each.file for each in read_records(".")] == ["x/m.c", "x/m.c", "y/m.c"]


def test_gcc_passes_through(run, write_pins, pydevmap):
    run("gcc -fopenmp -c a.c -o plain.o")
    assert run("pydevmap-cc gcc -fopenmp -c a.c -fdevmap-wgsize=1 -Rpass=pydevmap").stderr == ""
    assert Path("a.o").read_bytes() == Path("plain.o").read_bytes()
    assert re.search("built by GCC.*--emit source", pydevmap("report a.o").err)
    apply = f"pydevmap-cc -fdevmap=apply {write_pins({})} -c a.c"
    assert re.search("GCC.*--emit source", run(apply, 1, {"PYDEVMAP_CC": "gcc"}).stderr)


def test_clang_without_a_plugin_passes_through(run, write_pins, pydevmap):
    others = [name for major in range(13, 16) if shutil.which(name := f"clang-{major}")]
    if not others:
        pytest.skip("needs a clang older than 16")
    assert run(f"pydevmap-cc {others[0]} -fopenmp -c a.c").stderr == ""
    assert "has no plugin" in pydevmap("report a.o").err
    apply = f"pydevmap-cc {others[0]} -fdevmap=apply {write_pins({})} -c a.c"
    assert "does not support" in run(apply, status=1).stderr


def test_clang_with_its_own_llvm_passes_through(run, project):
    version = f"echo 'clang version 19.1.0'; echo 'InstalledDir: {project}'"
    compiler = script("clang", f'if [ "$1" = --version ]; then {version}; else echo "$@"; fi')
    assert run(f"pydevmap-cc {compiler} -fopenmp -c a.c").stdout == "-fopenmp -c a.c\n"
    assert "shared library" in run(f"pydevmap-cc {compiler} -fdevmap=measure", status=1).stderr


def test_script_is_asked_for_its_version_once(run):
    compiler = script("mycc", 'echo "$*" >> calls; exec clang-19 "$@"')
    for _ in range(2):
        run("pydevmap-cc -fopenmp -c a.c", env={"PYDEVMAP_CC": compiler})
    calls = Path("calls").read_text().splitlines()
    assert (len(calls), calls.count("--version"), ids("a.o")) == (3, 1, SCALE)
    script("mycc", 'exec gcc "$@"')
    run(f"pydevmap-cc {compiler} -fopenmp -c a.c")
    assert ids("a.o") == []


@pytest.mark.parametrize(
    ("command", "real"),
    [
        ("cc", ""),
        ("cc", "pydevmap-cc"),
        ("clang-19", ""),
        ("pydevmap-cc pydevmap-cc clang-19", ""),
        ("pydevmap-cc", "env A=1 clang-19"),
    ],
)
def test_links_and_chains_reach_the_real_compiler(command, real, project, run, monkeypatch):
    (project / "links").mkdir()
    for name in ("cc", "clang-19"):
        (project / "links" / name).symlink_to(WRAPPER)
    if command in ("cc", "clang-19"):
        monkeypatch.setenv("PATH", f"{project / 'links'}:{os.environ['PATH']}")
    run(f"{command} -fopenmp -c a.c", env={"PYDEVMAP_CC": real})
    assert ids("a.o") == SCALE


def test_endless_chain_and_missing_compiler_are_errors(run):
    loop = script("loop", 'exec pydevmap-cc "$@"')
    assert "keeps calling" in run("pydevmap-cc -c a.c", 1, {"PYDEVMAP_CC": loop}).stderr
    assert "apt-get install" in run("pydevmap-cc clang-99 -c a.c", status=1).stderr


def test_executable_input_is_not_a_compiler(run):
    run("pydevmap-cc -shared -fPIC a.c -o liba.so.1")
    run("pydevmap-cc ./liba.so.1 main.c -o prog")
    shutil.copy("liba.so.1", "clang_support")
    run("pydevmap-cc clang_support main.c -o other")
    assert Path("prog").exists() and Path("other").exists()


@pytest.mark.parametrize("flag", ["-ffile-prefix-map", "-fdebug-prefix-map"])
@pytest.mark.parametrize("mode", ["annotate", "apply"])
def test_output_does_not_depend_on_the_mapped_folder(flag, mode, project, run, write_pins):
    for place in (project / "one", project / "the other"):
        place.mkdir()
        shutil.copy("a.c", place)
        model = shutil.copy(PACKAGE / "shipped" / "pulp-8c4f.safetensors", place)
        own = [f"-fdevmap={mode}", f"-fdevmap-model={model}"]
        own.append(write_pins({SCALE[0]: 3} if mode == "apply" else {}, place / "pins.json"))
        maps = [f"{flag}={project}=/overruled", f"{flag}={place}=."]
        run(["pydevmap-cc", "-fopenmp", *own, *maps, "-c", place / "a.c"], cwd=place)
    assert Path("one/a.o").read_bytes() == Path("the other/a.o").read_bytes()
    assert [(each.file, each.applied) for each in read_records("one/a.o")] == [
        ("./a.c", mode == "apply")
    ]


def test_regions_of_modules_belong_to_their_sources(clang, run, write_pins):
    for name in ("m.cppm", "m-2.cppm", "unit.cpp"):
        Path(name).write_text("export module m;\nexport " + Path("a.c").read_text())
    command = f"pydevmap-cc {clang} -std=c++20 -fopenmp -c"
    run(f"{command} m.cppm m-2.cppm")
    pins = write_pins({"unit.cpp:scale@m#0": 3})
    run(f"{command} {pins} -x c++-module unit.cpp -fmodule-output=other.pcm")
    assert ids("m.o", "m-2.o") == ["m-2.cppm:scale@m#0", "m.cppm:scale@m#0"]
    assert [(each.file, each.decision) for each in read_records("unit.o")] == [("unit.cpp", 3)]


def test_report_says_when_a_build_is_stale(run, pydevmap, write_pins, monkeypatch):
    def complaint(flags=""):
        monkeypatch.setenv("PYDEVMAP_FLAGS", flags)
        return "".join(re.findall("stale.*", pydevmap("report out").err))

    Path("out").mkdir()
    run("pydevmap-cc -fopenmp -c a.c -o out/a.o")
    assert complaint() == complaint("-fdevmap=apply -fdevmap=annotate -Rpass=pydevmap") == ""
    assert "without -fdevmap=measure" in complaint("-fdevmap=measure")

    pins = write_pins({SCALE[0]: 3}, "my é,pins.json")
    assert "pins.json" in complaint(shlex.quote(pins))
    flags = shlex.join(["-fdevmap=apply", pins])
    run("pydevmap-cc -fopenmp -c a.c -o out/a.o", env={"PYDEVMAP_FLAGS": flags})
    assert complaint() == complaint(flags) == complaint(flags.replace("=my", "=./my")) == ""
    assert "without -fdevmap=annotate" in complaint("-fdevmap=annotate")
    write_pins({SCALE[0]: 2}, "my é,pins.json")
    assert "my é,pins.json has changed" in complaint()
    Path("my é,pins.json").unlink()
    assert complaint() == ""
