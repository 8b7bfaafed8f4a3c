"""Editions of one Python plug-in, and of one JDBC driver."""

import zipfile

from seaway.runtime.jars import driver_jars

_SOURCE = """
import importlib, importlib.metadata, importlib.resources, pathlib, time
import pyarrow as pa
import acme.eager
from seaway.connectors.plain import PlainSource
from seaway.errors import TableFault
from seaway.jobs.options import SourceOptions, named
from seaway.rows.arrow_types import table_from_arrow
{at_import}

class Refusal(TableFault):
    pass

class AcmeOptions(SourceOptions):
    gate: str = named("gate", default="/", description="Reading waits for this file.")
    refuses: bool = named("refuses", default=False, description="Reading then fails.")
    crashes: bool = named("crashes", default=False, description="Reading then ends its process.")

class AcmeSource(PlainSource):
    options_model = AcmeOptions

    def __init__(self, options, settings):
        super().__init__(options, settings)
        {at_construction}

    def tables(self):
        if self.options.gate == "crash":
            importlib.import_module("os")._exit(9)
        return [table_from_arrow("editions", pa.schema([(acme.eager.EDITION, pa.string())]))]

    def read(self, table, split):
        while not pathlib.Path(self.options.gate).exists():
            time.sleep(0.02)
        if self.options.crashes:
            importlib.import_module("os")._exit(9)
        if self.options.refuses:
            raise Refusal("Edition " + acme.eager.EDITION + " refuses.")
        from acme.lazy import EDITION
        from . import relative
        import acme_helper
        by_name = importlib.import_module("acme.by_name")
        data = importlib.resources.files("acme").joinpath("data.txt").read_text()
        found = [acme.eager.EDITION, EDITION, relative.EDITION, acme_helper.EDITION, by_name.EDITION, data]
        yield pa.record_batch([found], names=[acme.eager.EDITION])
"""
_MODULES = ("acme/eager.py", "acme/lazy.py", "acme/relative.py", "acme/by_name.py", "acme_helper.py")
ENTRY_POINTS = "acme-1.dist-info/entry_points.txt"


def acme_files(edition, at_import="", at_construction=""):
    return dict.fromkeys(_MODULES, f"EDITION = {edition!r}") | {
        "acme/__init__.py": "",
        "acme/data.txt": edition,
        "acme/source.py": _SOURCE.format(at_import=at_import, at_construction=at_construction),
        ENTRY_POINTS: "[seaway.sources]\nAcme = acme.source:AcmeSource\n",
        "acme-1.dist-info/METADATA": f"Name: acme\nVersion: {edition}\n",
    }


def acme_rows(edition):
    """One for each way in which the plug-in reaches its own files."""
    return [{edition: edition}] * 6


def write_plugin(path, files):
    """An archive if the path has a suffix, else a folder."""
    if path.suffix:
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)
    else:
        for name, text in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_text(text)
    return path


def write_h2(path, settings, build):
    """H2 with another version compiled into its classes. Returns that version; `build` has three digits."""
    (pinned,) = driver_jars(settings, "h2")
    old = pinned.stem.removeprefix("h2-")
    new = f"{old[:-3]}{build}"
    with zipfile.ZipFile(pinned) as original, zipfile.ZipFile(path, "w") as changed:
        for name in original.namelist():
            content = original.read(name)
            changed.writestr(name, content.replace(old.encode(), new.encode()) if name.endswith(".class") else content)
    return new
