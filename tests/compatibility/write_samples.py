"""Adds the samples that are missing, and never changes one: python -m tests.compatibility.write_samples [-k WORD]

Each comes from a `write_*` function beside the test that opens it. Pytest runs them, since they need the same servers.
"""

import lzma
import shutil
import sys
from pathlib import Path

import pytest

from tests.compatibility.stored import NEWEST, SAMPLES, found
from tests.support.checkout import CHECKOUT


class Writing:
    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if not found(item.callspec.params["draft"])]

    @pytest.fixture
    def draft(self, request, tmp_path):
        return tmp_path / Path(request.param).name

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item):
        yield  # Raises if the function does.
        draft, sample = item.funcargs["draft"], SAMPLES / NEWEST / item.callspec.params["draft"]
        contents = lzma.decompress(draft.read_bytes()) if draft.suffix == ".xz" else draft.read_bytes()
        for own in (CHECKOUT, Path.home(), draft.parents[1]):
            assert f"{own}/".encode() not in contents, f"{sample.name} holds the path {own}"
        sample.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(draft, sample)


if __name__ == "__main__":
    code = pytest.main([str(SAMPLES.parent), "-o", "python_functions=write_*", *sys.argv[1:]], [Writing()])
    sys.exit(code not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED))
