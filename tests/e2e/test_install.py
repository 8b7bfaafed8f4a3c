"""The package works outside the checkout."""

import os
import subprocess
import sys

import pytest

from tests.support.checkout import CHECKOUT, uv_program
from tests.support.database import Database
from tests.support.tables import BINS


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_package_copies_a_table(origin, own_home, source_server, target_server, tmp_path):
    uv = uv_program()
    package = f"git+{CHECKOUT.as_uri()}"
    if origin == "wheel":
        run(uv, "build", "--wheel", "--out-dir", tmp_path, CHECKOUT)
        (package,) = tmp_path.glob("*.whl")
    run(uv, "venv", "--python", sys.executable, tmp_path / "venv")
    run(uv, "pip", "install", "--python", tmp_path / "venv", package, cwd=tmp_path)
    source, target = Database(source_server), Database(target_server)
    source.run(BINS)

    program = tmp_path / "venv" / "bin" / "seaway"
    run(program, "sync", source.url, target.url, cwd=tmp_path, env=os.environ | own_home.environment())

    assert target.contents("bins") == source.contents("bins")
    assert not own_home.local_broker_file.exists()
