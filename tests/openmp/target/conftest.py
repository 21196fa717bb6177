import shutil

import pytest

from .constructs import library_folder


@pytest.fixture(autouse=True, scope="package")
def offloading():
    if not shutil.which("clang-linker-wrapper-19"):
        pytest.skip("needs clang-tools-19")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", library_folder())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
