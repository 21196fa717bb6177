"""Debian source packages that use OpenMP: how each is built, and how its tests are run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Package:
    """All commands are for the shell, in the source folder, with CC, CXX and their flags set."""

    build: str
    linked: str  # The program or shared library whose regions are counted.
    tests: str | None = None  # Builds the package's own tests, and names them in the file TESTS.
    test: str | None = None  # Runs the one named $TEST.
    is_automake: bool = False  # Whether that prints a verdict for each part of the test.


def _automake(build, linked, folder="."):
    names = f"make -s --no-print-directory -C {folder} --eval 'names: ; @echo $(TESTS)' names"
    return Package(
        build,
        linked,
        f"make check TESTS= && {names} | xargs -n1 > TESTS",
        f'make -C {folder} check-TESTS VERBOSE=1 TESTS="$TEST"',
        is_automake=True,
    )


_MAGICK = (
    "./configure --disable-shared --disable-dependency-tracking --without-magick-plus-plus "
    "--without-perl --without-x --without-modules"
)
_CTEST_NAMES = "ctest --test-dir out -N {} | sed -n 's/^ *Test *#[0-9]*: //p' > TESTS"
_CTEST = 'ctest --test-dir out --output-on-failure --no-tests=error -R "^$TEST\\$"'

PACKAGES = {
    "graphicsmagick": _automake(f"{_MAGICK} && make", "utilities/gm"),
    # Left alone, it links GCC's runtime too, and then all of its threads get the id 0.
    "imagemagick": _automake(
        f"{_MAGICK} --disable-docs ac_cv_lib_gomp_GOMP_parallel_start=no && make",
        "utilities/convert",
    ),
    "apophenia": _automake(
        "ACLOCAL_PATH=/usr/share/gnulib/m4 autoreconf -fi "
        "&& ./configure --disable-static --without-mysql LIBS=-latomic && make",
        ".libs/libapophenia.so",
        "tests",
    ),
    "igraph": Package(
        # All of its regions are in the PageRank solver, so the rest is not worth optimising.
        "CFLAGS=-w CXXFLAGS=-w cmake -B out -DCMAKE_BUILD_TYPE=None -DUSE_CCACHE=OFF "
        "-DIGRAPH_OPENMP_SUPPORT=ON -DIGRAPH_GLPK_SUPPORT=OFF -DIGRAPH_GRAPHML_SUPPORT=OFF "
        "-DIGRAPH_WARNINGS_AS_ERRORS=OFF && make -C out test_igraph_pagerank",
        "out/tests/test_igraph_pagerank",
        "make -C out example_igraph_pagerank && " + _CTEST_NAMES.format("-R '::igraph_pagerank$'"),
        f"IGRAPH_CTEST_MANUAL_BUILD=1 {_CTEST}",
    ),
    "libsoxr": Package(
        "cmake -B out -DCMAKE_BUILD_TYPE=None -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DWITH_OPENMP=ON "
        "-DBUILD_TESTS=ON && make -C out",
        "out/src/libsoxr.so",
        _CTEST_NAMES.format(""),
        _CTEST,
    ),
    "libimagequant": Package(
        "$CC $CFLAGS -fopenmp -DNDEBUG -fPIC -shared $(ls *.c | grep -v example) -lm "
        "-o libimagequant.so",
        "libimagequant.so",
    ),
    "libraw": Package(
        "autoreconf -fi && ./configure --disable-static --disable-examples --disable-jpeg "
        "--disable-jasper --disable-lcms --disable-dependency-tracking && make lib/libraw_r.la",
        "lib/.libs/libraw_r.so",
    ),
}
