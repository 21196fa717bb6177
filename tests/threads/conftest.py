import pytest

import pydevmap


@pytest.fixture
def region(tmp_path):
    """Return the one parallel region of a C source."""

    def load(source, *flags, **options):
        path = tmp_path / "region.c"
        path.write_text(source)
        (kernel,) = pydevmap.load(path, ["-fopenmp", "-fno-math-errno", *flags], **options)
        return kernel

    return load
