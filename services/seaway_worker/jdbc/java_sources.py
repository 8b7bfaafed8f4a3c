"""Seaway's few Java classes are compiled by Janino, which Spark brings, so that nothing needs a JDK."""

import uuid
import zipfile
from pathlib import Path
from typing import Any

from seaway.model.base import digest


def compiled_jar(jvm: Any, sources_folder: Path, folder: Path) -> Path:
    """It is named after its sources, and kept in `folder`."""
    sources = [path.read_text().split("\n", 1)[1] for path in sorted(sources_folder.glob("*.java"))]
    jar = folder / f"seaway-{sources_folder.name}-{digest(*sources)}.jar"
    if not jar.exists():
        lines = [line for source in sources for line in source.splitlines()]
        lines.sort(key=lambda line: not line.startswith("import "))  # One unit, so all imports go first.
        compiler = getattr(jvm, "org.codehaus.janino.SimpleCompiler")()
        compiler.cook("\n".join(["package seaway;", *lines]))
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f".{uuid.uuid4().hex}"
        with zipfile.ZipFile(draft, "w") as archive:
            for name, code in compiler.getBytecodes().items():
                archive.writestr(name.replace(".", "/") + ".class", bytes(code))
        draft.replace(jar)
    return jar
