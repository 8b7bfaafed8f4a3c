"""The programs that check the deployment files, from conda-forge."""

import os
import subprocess

from seaway.runtime import conda
from seaway.settings import Settings

_PACKAGES = {
    "docker-compose": ("docker-compose", "5"),
    "helm": ("kubernetes-helm", "4"),
    "promtool": ("prometheus", "2"),
}


def run(program, *arguments, code=0, env=None, **options):
    if program in _PACKAGES:
        settings = Settings.load()
        program = conda.install(*_PACKAGES[program], settings.downloads, settings.conda_mirror) / "bin" / program
    environment = os.environ | (env or {})
    done = subprocess.run(
        [program, *arguments], capture_output=True, text=True, check=False, env=environment, **options
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr if code else done.stdout
