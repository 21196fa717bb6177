"""Debian source packages that use OpenMP: how each is built and tested, and what is declared."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Package:
    build: str  # Shell commands, run in the source folder with CC, CXX and their flags set.
    test: str | None = None  # Links again and runs the package's own tests, if it has any.
    harmless: str = ""  # Patterns for callees that were read, and found harmless.
    withheld: dict[str, str] = field(default_factory=dict)  # One that a file must do without.

    def harmless_in(self, stem):
        withheld = [pattern for file, pattern in self.withheld.items() if stem.endswith(file)]
        return [pattern for pattern in self.harmless.split() if pattern not in withheld]


_MAGICK = (
    "./configure --disable-shared --disable-dependency-tracking --without-magick-plus-plus "
    "--without-perl --without-x --without-modules"
)
_COMPILE_EACH = "for file in $(grep -rl --include='*.c*' 'omp parallel' {}); do {} -c $file; done"

PACKAGES = {
    # Both keep a buffer of pixels for each thread, which an iteration fills before it reads it.
    "graphicsmagick": Package(
        f"{_MAGICK} && make",
        "make check",
        "MagickMonitorFormatted *ImagePixel* *CacheView* Access*utableIndexes AccessThreadViewData "
        "AcquireOnePixelByReference InterpolateViewColor *Filter:indirect TransformHSL "
        "FormatString SetImageAttribute ReadBlobZC ThrowLoggedException",
        # There, each thread's copy of a polygon loses edges from row to row.
        {"render": "AccessThreadViewData"},
    ),
    "imagemagick": Package(
        f"{_MAGICK} --disable-docs && make",
        # The three tests of file formats corrupt the heap, also with PYDEVMAP=off.
        'make check TESTS="$(ls tests/*.tap | grep -v formats | xargs)"',
        "SetImageProgress *CacheView* *AuthenticPixels GetOneVirtualMethodPixel GetPixelIntensity "
        "GetMagickPixelPacket ??codePixelGamma ConvertRGBTo* Convert*ToRGB [GS]etMatrixElement "
        "InterpolateMagickPixelPacket IsMagickColorSimilar InheritException SetGeometry",
    ),
    "apophenia": Package(
        # Its tests are too slow without optimisation.
        "ACLOCAL_PATH=/usr/share/gnulib/m4 autoreconf -fi "
        "&& ./configure --disable-shared --without-mysql LIBS=-latomic CFLAGS='-O2 -w' && make",
        "make check",
        # Most regions call a function of the user's, for which the library cannot vouch.
        "gsl_vector_[gs]et gsl_*_ptr raise",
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
        "soxr_input_1ch soxr_output_1ch",
    ),
    "libimagequant": Package(_COMPILE_EACH.format("*.c", "$CC -fopenmp -DNDEBUG")),
    "libraw": Package(_COMPILE_EACH.format("src", "$CXX -fopenmp -I."), harmless="LibRaw::fcol"),
}
