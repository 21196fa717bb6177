"""Debian source packages that use OpenMP: how each is built and tested, and what is declared."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Package:
    build: str  # Shell commands, run in the source folder with CC, CXX and their flags set.
    test: str | None = None  # Links again and runs the package's own tests, if it has any.
    harmless: tuple[str, ...] = ()  # Callees whose source was read, and found harmless.


_MAGICK = (
    "./configure --disable-shared --disable-dependency-tracking --without-magick-plus-plus "
    "--without-perl --without-x --without-modules"
)
_COMPILE_EACH = "for file in $(grep -rl --include='*.c*' 'omp parallel' {}); do {} -c $file; done"

PACKAGES = {
    "graphicsmagick": Package(f"{_MAGICK} && make", "make check"),
    "imagemagick": Package(f"{_MAGICK} --disable-docs && make", "make check"),
    "apophenia": Package(
        # Its tests are too slow without optimisation.
        "ACLOCAL_PATH=/usr/share/gnulib/m4 autoreconf -fi "
        "&& ./configure --disable-shared --without-mysql LIBS=-latomic CFLAGS='-O2 -w' && make",
        "make check",
    ),
    "igraph": Package(
        "cmake -B out -DCMAKE_BUILD_TYPE=None -DUSE_CCACHE=OFF -DIGRAPH_OPENMP_SUPPORT=ON "
        "-DIGRAPH_GLPK_SUPPORT=OFF -DIGRAPH_GRAPHML_SUPPORT=OFF -DIGRAPH_WARNINGS_AS_ERRORS=OFF "
        "&& make -C out igraph",
        # All of its regions are in the PageRank solver.
        "make -C out test_igraph_pagerank example_igraph_pagerank "
        "&& IGRAPH_CTEST_MANUAL_BUILD=1 ctest --test-dir out -R '::igraph_pagerank$'",
    ),
    "libsoxr": Package(
        "cmake -B out -DCMAKE_BUILD_TYPE=None -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DWITH_OPENMP=ON "
        "-DBUILD_TESTS=ON && make -C out",
        "make -C out && ctest --test-dir out",
    ),
    "libimagequant": Package(_COMPILE_EACH.format("*.c", "$CC -fopenmp -DNDEBUG")),
    "libraw": Package(_COMPILE_EACH.format("src", "$CXX -fopenmp -I.")),
}
