"""The programs that check the deployment files, from conda-forge and Debian."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from seaway.runtime import conda
from seaway.settings import Settings

_FROM_CONDA = {"docker-compose": ("docker-compose", "5"), "helm": ("kubernetes-helm", "4")}


def run(program, *arguments, code=0, env=None, **options):
    settings = Settings.load()
    if program in _FROM_CONDA:
        program = conda.install(*_FROM_CONDA[program], settings.downloads, settings.conda_mirror) / "bin" / program
    elif program == "promtool":
        program = shutil.which(program) or _unpacked_promtool(settings.downloads / "promtool")
    options |= {"capture_output": True, "text": True, "env": os.environ | (env or {})}
    done = subprocess.run([program, *arguments], check=False, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr if code else done.stdout


def _unpacked_promtool(program):
    """conda-forge's Prometheus lacks it, and installing Debian's would start a server."""
    if not program.exists():
        with tempfile.TemporaryDirectory(dir=program.parent) as folder:
            unpack = "{ apt-get download promtool || apt-get download prometheus; } && dpkg-deb --extract *.deb ."
            run("sh", "-c", unpack, cwd=folder)
            Path(folder, "usr/bin/promtool").rename(program)
    return program
