"""Imports a package's modules under a name made from its fingerprint, so that two versions can live in one process.

Each such module has its own `__import__`, which leads absolute imports of the package's modules to that name.
"""

import builtins
import functools
import importlib
import importlib.metadata
import importlib.resources
import importlib.util
import pkgutil
import re
import sys
import threading
import weakref
from collections.abc import Sequence
from contextlib import AbstractContextManager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.metadata import EntryPoint
from types import ModuleType
from typing import Any

from seaway.plugins.cache import plugin_cache
from seaway.plugins.packages import Package
from seaway.settings import Settings

_PREFIX = "_seaway_plugin_"
# Their objects pass between Seaway and a plug-in, so a package's own copy of them is passed over.
_SHARED = {"seaway", "pyarrow", "numpy", "pandas", "pydantic", "pydantic_core", *sys.stdlib_module_names}

# A namespace that is detached lives on while any of its functions does, and is then attached again as it was.
_alive: "weakref.WeakValueDictionary[str, Namespace]" = weakref.WeakValueDictionary()
_finding = threading.Lock()


def namespace_of(package: Package, settings: Settings) -> "Namespace":
    with _finding:
        if _Finder not in sys.meta_path:
            sys.meta_path.insert(0, _Finder)
        return _alive.get(package.fingerprint) or _alive.setdefault(package.fingerprint, Namespace(package, settings))


def as_written(text: str) -> str:
    """With modules named as their author knows them."""
    return re.sub(rf"{_PREFIX}\w+\.", "", text)


class Namespace:
    def __init__(self, package: Package, settings: Settings) -> None:
        self._package, self._settings, self._name = package, settings, _PREFIX + package.fingerprint
        self._own = _top_level_names(package)
        resources = _stand_in(importlib.resources, files=self._files)
        metadata = _stand_in(importlib.metadata, version=self._version)
        self._stand_ins = {
            "importlib": _stand_in(importlib, import_module=self._module, resources=resources, metadata=metadata),
            "importlib.resources": resources,
            "importlib.metadata": metadata,
        }
        spec = ModuleSpec(self._name, None, is_package=True)
        spec.submodule_search_locations = [str(package.root)]
        root = importlib.util.module_from_spec(spec)
        vars(root)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        self._detached = {self._name: root}

    def in_use(self) -> AbstractContextManager[None]:
        return plugin_cache.using(self._package.fingerprint, self, self._settings)

    def load(self, entry: EntryPoint) -> Any:
        return functools.reduce(getattr, filter(None, (entry.attr or "").split(".")), self._module(entry.module))

    def attach(self) -> None:
        sys.modules.update(self._detached)

    def detach(self) -> None:
        names = [name for name in list(sys.modules) if name.startswith(self._name)]
        self._detached = {name: sys.modules.pop(name) for name in names}
        for folder in list(sys.path_importer_cache):
            if folder.startswith(str(self._package.root)):
                sys.path_importer_cache.pop(folder, None)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        if not level and top not in self._own and top != self._name:
            module = builtins.__import__(name, globals, locals, fromlist)
            return self._stand_ins.get(name if fromlist else top, module)
        with self.in_use():
            if level or top == self._name:
                return builtins.__import__(name, globals, locals, fromlist, level)
            module = builtins.__import__(f"{self._name}.{name}", globals, locals, fromlist)
            return module if fromlist else sys.modules[f"{self._name}.{top}"]

    def _module(self, name: str, package: str | None = None) -> ModuleType:
        name = importlib.util.resolve_name(name, package)
        with self.in_use():
            return importlib.import_module(f"{self._name}.{name}" if name.partition(".")[0] in self._own else name)

    def _files(self, anchor: str | ModuleType) -> Any:
        return importlib.resources.files(self._module(anchor) if isinstance(anchor, str) else anchor)

    def _version(self, name: str) -> str:
        own = importlib.metadata.distributions(name=name, path=[str(self._package.root)])
        return next((found.version for found in own), None) or importlib.metadata.version(name)


def _top_level_names(package: Package) -> set[str]:
    """As in Python itself, a folder without `__init__.py` hides no installed module."""
    names = {module.name for module in pkgutil.iter_modules([str(package.root)])}
    folders = [path.name for path in package.root.iterdir() if path.is_dir() and path.name.isidentifier()]
    names.update(name for name in folders if name not in sys.modules and not importlib.util.find_spec(name))
    names.update(entry.module.partition(".")[0] for entry in package.entries.values())
    return names - _SHARED


def _stand_in(module: ModuleType, **own: object) -> ModuleType:
    stand_in = ModuleType(module.__name__)
    vars(stand_in).update(own, __getattr__=functools.partial(getattr, module))
    return stand_in


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(sys.modules[self.name.partition(".")[0]])["__builtins__"]
        super().exec_module(module)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if path and name.startswith(_PREFIX) else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec
