"""The programs of real_programs.py: where each comes from, how it is built, and what it is given.

A library gets a short driver. Run as a script, this is the fork server of the Python programs.
"""

import ctypes
import hashlib
import json
import os
import platform
import signal
import subprocess
import sys
import sysconfig
import tarfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from _inputs import unpack_debian_packages, unpack_debian_source

SKLEARN = "scikit-learn==1.7.2"
# pip would build a source distribution in order to download it, and unearth does not.
TOOLS = ["cython>=3.1,<4", "unearth", SKLEARN]


@dataclass(frozen=True)
class Recipe:
    """Commands are for the shell, in an empty folder, with CC and CXX set. $SRC is from `fetch`."""

    fetch: Callable[[Path], Path]
    compiles: list[str]  # These may run at once.
    finish: str = ":"
    driver: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Program:
    """The inputs are arguments of the recipe's `program`, or of the function `in_python`."""

    recipe: str
    small: str
    usual: str
    in_python: Callable | None = None
    held_out: bool = False  # No figure of pydevmap may be tuned on it.


def shell(command, folder, **variables):
    env = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, shell=True, cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"failed in {folder}: {command}\n{done.stderr[-4000:]}")
    return done.stdout


def _source_distribution(requirement, sources):
    if not (sources / "venv/bin/unearth").exists():
        shell('"$PYTHON" -m venv venv', sources, PYTHON=sys.executable)
        subprocess.run([sources / "venv/bin/pip", "install", "-q", *TOOLS], check=True)
    folder = sources / requirement.replace("==", "-")
    if not any(folder.glob("*/PKG-INFO")):
        shell(f"venv/bin/unearth --no-binary --download {folder.name} {requirement}", sources)
        with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")
    return next(folder.glob("*/PKG-INFO")).parent


def _binary_packages(names, folder):
    if not (folder / "usr").exists():
        folder.mkdir(exist_ok=True)
        unpack_debian_packages(names.split(), folder)
    return folder / "usr"


# The modules whose regions the two programs reach, and their callees.
_BOOSTING = "_binning _bitset _gradient_boosting _predictor histogram splitting"
_MODULES = [
    "_loss/_loss",
    "cluster/_k_means_common",
    "cluster/_k_means_lloyd",
    *(f"ensemble/_hist_gradient_boosting/{name}" for name in _BOOSTING.split()),
]
_CYTHON = (
    "-X language_level=3,boundscheck=False,wraparound=False,initializedcheck=False,"
    "nonecheck=False,cdivision=True -I."
)
_EXPAND = "import sys; from Cython import Tempita; print(Tempita.sub(sys.stdin.read()))"


def _fetch_sklearn(sources):
    tree = _source_distribution(SKLEARN, sources)
    tools = {"BIN": sources / "venv/bin"}
    if not (tree / "wheel").exists():
        expand = f'"$BIN/python" -c "{_EXPAND}" <_loss.pyx.tp >_loss.pyx'
        shell(expand, tree / "sklearn/_loss", **tools)
        for module in _MODULES:
            shell(f'"$BIN/cython" {_CYTHON} sklearn/{module}.pyx', tree, **tools)
        (tree / "wheel").symlink_to(next(sources.glob("venv/lib/*/site-packages")))
    return tree


_SKLEARN = Recipe(
    _fetch_sklearn,
    [
        f'mkdir -p new/{Path(module).parent} && $CC -O3 -fPIC -shared -I"$SRC/sklearn/_loss" '
        f'-I"$SRC/wheel/numpy/_core/include" -I{sysconfig.get_path("include")} '
        f'"$SRC/sklearn/{module}.c" -lm -o new/{module}{sysconfig.get_config_var("EXT_SUFFIX")}'
        for module in _MODULES
    ],
    # The wheel's other modules ask for GCC's runtime, and libomp has its entry points too.
    'cp -r "$SRC/wheel/sklearn" "$SRC/wheel/scikit_learn.libs" . && cp -r new/* sklearn '
    "&& rm -r new && ln -sf ../../../lib/libomp.so.5 scikit_learn.libs/libgomp*",
)


def _table(rows):
    """Return the labels and 20 features."""
    table = np.random.default_rng(0).normal(size=(rows, 21))
    score = table[:, 0] * table[:, 1] + np.sin(2 * table[:, 2:6]).sum(axis=1)
    return score > table[:, -1], table[:, :-1]


def _boosting(rows, trees):
    from sklearn.ensemble import HistGradientBoostingClassifier

    labels, table = _table(rows)
    model = HistGradientBoostingClassifier(max_iter=trees, early_stopping=False, random_state=0)
    return lambda: model.fit(table, labels).decision_function(table)


def _kmeans(rows, starts):
    from sklearn.cluster import KMeans

    table = np.random.default_rng(0).normal(size=(rows, 8))
    model = KMeans(8, init="random", n_init=starts, max_iter=50, random_state=0)
    # The centres are summed in the order of the threads' arrival, so only the labels repeat.
    return lambda: model.fit(table).labels_


def _fetch_tesseract(sources):
    tree = unpack_debian_source("tesseract", sources)
    _binary_packages(
        "libtesseract-dev tesseract-ocr-eng libleptonica-dev liblept5 libpng16-16 libjpeg62-turbo "
        "libgif7 libtiff6 libwebp7 libwebpmux3 libopenjp2-7 liblerc4 libjbig0 libdeflate0",
        tree / "binary",
    )
    return tree


# The network's regions and their callees are compiled, as are the two files that would need curl
# and libarchive. The rest comes from Debian's static library.
_COMPILED = (
    "tesseract api/baseapi ccutil/tessdatamanager ccutil/errcode arch/intsimdmatrix lstm/lstm "
    "lstm/fullyconnected lstm/networkio lstm/parallel lstm/stridemap lstm/weightmatrix"
)
_TESSERACT_FILES = dict.fromkeys(_COMPILED.split(), "")
if platform.machine() == "x86_64":
    _TESSERACT_FILES |= {"arch/intsimdmatrixavx2": "-mavx2", "arch/intsimdmatrixsse": "-msse4.1"}
_TESSERACT = Recipe(
    _fetch_tesseract,
    [
        f"$CXX -O2 -std=c++17 {flags} -DFAST_FLOAT -DPACKAGE_VERSION='\"5\"' "
        "$(printf ' -I%s' $SRC/src/*/ $SRC/binary/usr/include $SRC/binary/usr/include/leptonica) "
        f"-c $SRC/src/{name}.cpp"
        for name, flags in _TESSERACT_FILES.items()
    ],
    "cp $SRC/binary/usr/share/tesseract-ocr/*/tessdata/eng.traineddata ../../inputs "
    "&& cp $SRC/binary/usr/lib/*/lib*.so.? $SRC/binary/usr/lib/*/lib*.so.?? ../../lib "
    "&& $CXX *.o -lstdc++ $SRC/binary/usr/lib/*/libtesseract.a ../../lib/liblept.so.5 "
    "-Wl,-rpath-link,../../lib -o program && rm *.o",
)


def _fetch_amgcl(sources):
    tree = _source_distribution("pyamgcl==1.0.0.post4", sources)
    _binary_packages("libboost1.74-dev", tree / "boost")
    return tree


_AMGCL = r"""
#include <cstdio>
#include <boost/range.hpp>
#include <amgcl/adapter/crs_tuple.hpp>
#include <amgcl/amg.hpp>
#include <amgcl/backend/builtin.hpp>
#include <amgcl/coarsening/smoothed_aggregation.hpp>
#include <amgcl/make_solver.hpp>
#include <amgcl/relaxation/spai0.hpp>
#include <amgcl/solver/cg.hpp>

// Implicit steps of the heat equation on a square.
int main(int, char **argv) {
  using namespace amgcl;
  using Backend = backend::builtin<double>;
  ptrdiff_t side = atoi(argv[1]), steps = atoi(argv[2]), n = side * side;
  std::vector<ptrdiff_t> offsets{0}, columns;
  std::vector<double> values, heat(n), next(n);
  for (ptrdiff_t i = 0; i < n; i++) {
    for (ptrdiff_t j : {i - side, i - 1, i, i + 1, i + side})
      if (j >= 0 && j < n && (j / side == i / side || j % side == i % side))
        columns.push_back(j), values.push_back(i == j ? 4.001 : -1);
    offsets.push_back(columns.size());
  }
  make_solver<amg<Backend, coarsening::smoothed_aggregation, relaxation::spai0>,
              solver::cg<Backend>> solve(boost::tie(n, offsets, columns, values));
  for (int step = 0; step < steps; step++) {
    for (ptrdiff_t i = 0; i < n; i++) heat[i] = 0.001 * next[i] + ((i + step) % 97 == 0);
    size_t iterations = boost::get<0>(solve(heat, next));
    // Dot products are summed as the threads arrive, so the last digits do not repeat.
    printf("%zu %.6g\n", iterations, next[n / 2]);
  }
}
"""

_VIENNACL = r"""
#include <cstdio>
#include <viennacl/compressed_matrix.hpp>
#include <viennacl/linalg/bicgstab.hpp>
#include <viennacl/linalg/jacobi_precond.hpp>

// Convection and diffusion on a square, for several sources.
int main(int, char **argv) {
  using namespace viennacl;
  int side = atoi(argv[1]), sources = atoi(argv[2]), n = side * side;
  std::vector<std::map<unsigned, double>> rows(n);
  for (int i = 0; i < n; i++)
    for (int j : {i - side, i - 1, i, i + 1, i + side})
      if (j >= 0 && j < n && (j / side == i / side || j % side == i % side))
        rows[i][j] = i == j ? 4.01 : j < i ? -1.05 : -0.95;
  compressed_matrix<double> matrix(n, n);
  copy(rows, matrix);
  linalg::jacobi_precond<compressed_matrix<double>> jacobi(matrix, linalg::jacobi_tag());
  std::vector<double> host(n);
  vector<double> right(n);
  for (int source = 0; source < sources; source++) {
    for (int i = 0; i < n; i++) host[i] = (i + source) % 97 == 0;
    copy(host, right);
    linalg::bicgstab_tag settings(1e-8, 1000);
    vector<double> solution = linalg::solve(matrix, right, settings, jacobi);
    printf("%zu %a\n", settings.iters(), double(solution[n / 2]));
  }
}
"""

_CIMG = r"""
#include <CImg.h>

// Denoise, sharpen, shrink and find the edges of each frame in a file.
int main(int, char **argv) {
  using Image = cimg_library::CImg<float>;
  int side = atoi(argv[2]);
  FILE *file = fopen(argv[1], "rb");
  cimg_library::CImg<unsigned char> pixels(4, side, side);
  while (fread(pixels.data(), pixels.size(), 1, file)) {
    Image image = Image(pixels).permute_axes("yzcx").channels(0, 2);
    image.blur_median(3).blur(1.5f).sharpen(20).resize(-75, -75, 1, 3, 3).normalize(0, 255);
    auto slopes = image.get_gradient("xy");
    Image edges = (slopes[0].sqr() + slopes[1].sqr()).sqrt().dilate(3);
    unsigned long hash = 0;
    for (float edge : edges) hash = hash * 31 + (unsigned long)(edge * 4096);
    printf("%lx\n", hash);
  }
}
"""

_LIGHTGBM = Recipe(
    lambda sources: _source_distribution("lightgbm==4.6.0", sources),
    [
        "$CXX -O2 -std=c++14 -DUSE_SOCKET -DMM_MALLOC -DEIGEN_MPL2_ONLY -DEIGEN_DONT_PARALLELIZE "
        "-I$SRC/include $(printf ' -I%s' $SRC/external_libs/eigen $SRC/external_libs/f*/include) "
        f"-c $SRC/src/{files}.cpp"
        for files in ("treelearner/*", "io/*", "boosting/*", "[amnou]*/*", "main")
    ],
    "$CXX *.o -o program && rm *.o",
)

RECIPES = {
    "lightgbm": _LIGHTGBM,
    "scikit-learn": _SKLEARN,
    "tesseract": _TESSERACT,
    "amgcl": Recipe(
        _fetch_amgcl,
        ['$CXX -O2 -std=c++14 -I"$SRC" -I"$SRC/boost/usr/include" driver.cpp -o program'],
        driver={"driver.cpp": _AMGCL},
    ),
    "fasttree": Recipe(
        lambda sources: unpack_debian_source("fasttree", sources),
        ['$CC -O2 -DOPENMP -DUSE_DOUBLE "$SRC/fasttree.c" -lm -o program'],
    ),
    "viennacl": Recipe(
        lambda sources: unpack_debian_source("viennacl", sources),
        ['$CXX -O2 -std=c++14 -DVIENNACL_WITH_OPENMP -I"$SRC" driver.cpp -o program'],
        driver={"driver.cpp": _VIENNACL},
    ),
    "cimg": Recipe(
        lambda sources: _binary_packages("cimg-dev", sources / "cimg"),
        ['$CXX -O2 -Dcimg_display=0 -Dcimg_use_openmp=1 -I"$SRC/include" driver.cpp -o program'],
        driver={"driver.cpp": _CIMG},
    ),
}

_OCR = "stdout --tessdata-dir . --psm 6 --dpi 300"
# Left alone, it picks between two ways to build histograms by timing both.
_TRAIN = "objective=binary force_col_wise=true verbosity=-1 output_model=/dev/stdout"
PROGRAMS = {
    "lightgbm": Program(
        "lightgbm", f"data=small.csv num_trees=60 {_TRAIN}", f"data=usual.csv {_TRAIN}"
    ),
    "boosting": Program("scikit-learn", "1000 70", "20000 120", _boosting),
    "kmeans": Program("scikit-learn", "1000 100", "30000 36", _kmeans),
    "tesseract": Program("tesseract", f"lines.pgm {_OCR}", f"page.pgm {_OCR}"),
    "amgcl": Program("amgcl", "80 45", "300 14"),
    "fasttree": Program("fasttree", "-quiet -nt small.fasta", "-quiet -nt usual.fasta"),
    "viennacl": Program("viennacl", "40 50", "200 5", held_out=True),
    "cimg": Program("cimg", "thumbnails.rgba 96", "frames.rgba 512", held_out=True),
}


def _frames(random, count, side):
    """Smooth waves of colour with some noise."""
    y, x = np.mgrid[:side, :side, :1][:2] / side
    for _ in range(count):
        a, b, c = random.uniform(-6, 6, (3, 4))
        frame = 128 + 100 * np.sin(a * x + b * y + c) + random.normal(0, 3, (side, side, 4))
        frame[..., 3] = 255
        yield frame.clip(0, 255).astype(np.uint8).tobytes()


def _alignment(random, count, length):
    family = [random.integers(4, size=length)]
    while len(family) < count:
        parent, mutates = family[random.integers(len(family))], random.random(length) < 0.05
        family.append(np.where(mutates, random.integers(4, size=length), parent))
    texts = ("".join("ACGT"[base] for base in bases) for bases in family)
    return "".join(f">s{number}\n{text}\n" for number, text in enumerate(texts))


def _page(random, lines):
    from matplotlib import font_manager
    from PIL import Image, ImageDraw, ImageFont

    words = "the of a team thread region takes waits for every small loop core when work is done"
    font = ImageFont.truetype(font_manager.findfont("DejaVu Serif"), 32)
    page = Image.new("L", (1200, 40 + 50 * lines), 255)
    for line in range(lines):
        text = " ".join(random.choice(words.split(), 10))
        ImageDraw.Draw(page).text((20, 20 + 50 * line), text, font=font, fill=0)
    return page


def write_inputs(folder):
    seeded = np.random.default_rng
    for name, size in {"thumbnails": (50, 96), "frames": (12, 512)}.items():
        (folder / f"{name}.rgba").write_bytes(b"".join(_frames(seeded(0), *size)))
    # With over 50 sequences, FastTree's threads race to choose seeds.
    for name, size in {"small": (50, 170), "usual": (50, 900)}.items():
        (folder / f"{name}.fasta").write_text(_alignment(seeded(0), *size))
    for name, rows in {"small": 1000, "usual": 50_000}.items():
        np.savetxt(folder / f"{name}.csv", np.column_stack(_table(rows)), "%.4g", ",")
    for name, lines in {"lines": 2, "page": 10}.items():
        _page(seeded(0), lines).save(folder / f"{name}.pgm")


def _run_in_child(work, cap, pipe):
    signal.setitimer(signal.ITIMER_REAL, cap)
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    signal.setitimer(signal.ITIMER_REAL, 0)
    os.write(pipe, json.dumps([seconds, hashlib.sha256(result.tobytes()).hexdigest()]).encode())
    ctypes.CDLL(None).exit(0)  # Runs the C library's exit handlers, and skips Python's.


def serve():
    """For each request, time some copies in fresh processes, with imports and inputs left out."""
    from sklearn.utils.parallel import _get_threadpool_controller

    @cache
    def prepared(name, size):
        program = PROGRAMS[name]
        work = program.in_python(*map(int, getattr(program, size).split()))
        _get_threadpool_controller()  # It scans the loaded libraries once.
        return work

    for line in sys.stdin:
        name, size, copies, cap = json.loads(line)
        work, children, endings = prepared(name, size), [], []
        for _ in range(copies):
            reader, writer = os.pipe()
            if not (child := os.fork()):
                _run_in_child(work, cap, writer)
            os.close(writer)
            children.append((child, reader))
        for child, reader in children:
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            with os.fdopen(reader) as pipe:
                seconds, output = json.loads(pipe.read() or '[0, ""]')
            endings.append([child, status, seconds, output])
        print(json.dumps(endings), flush=True)


if __name__ == "__main__":
    serve()
