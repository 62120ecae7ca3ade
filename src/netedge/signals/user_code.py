"""Estimators that are not in the library: how they are loaded, and what stands for their code."""

import ast
import importlib
import inspect
import io
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from functools import lru_cache
from importlib.util import resolve_name
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from netedge.core.errors import InputError
from netedge.core.tasks import content_key

OBJECT_PREFIX = "object:"

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_objects: dict[str, Any] = {}


def imported(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except (ImportError, TypeError, ValueError) as error:
        raise InputError(f"cannot import {module}: {error}") from error


@lru_cache(maxsize=32)
def executed(path: str, source: str) -> ModuleType:
    """A user's file as a module. It may import the files beside it."""
    module = ModuleType(f"netedge_user_{content_key(source)}")
    module.__file__ = path
    sys.modules[module.__name__] = module  # dataclasses and pickle look it up there
    sys.path.append(folder := str(Path(path).parent))
    try:
        with redirect_stdout(sys.stderr):
            exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"{path} failed when run: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(folder)
    return module


def name_object(estimator: Any) -> str:
    """Keep a copy of an estimator object, under a name that stands for its content."""
    import cloudpickle

    modules: list[ModuleType | None] = []

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: object) -> Any:
            # What a script or a notebook defines is pickled with its code.
            if isinstance(part, type | FunctionType) and part.__module__ != "__main__":
                modules.append(sys.modules.get(part.__module__))
            return super().reducer_override(part)

    Pickler(content := io.BytesIO()).dump(estimator)
    label = getattr(estimator, "__name__", type(estimator).__name__)
    name = f"{OBJECT_PREFIX}{label}_{content_key(content.getvalue(), code_behind(modules))[:16]}"
    _objects[name] = cloudpickle.loads(content.getvalue())
    return name


def named_object(name: str) -> Any:
    if name not in _objects:
        raise InputError(
            f"{name} was an estimator object in a Python session, which a config file cannot "
            "hold. Give it again through netedge.run, or name it as FILE.py:CLASS."
        )
    return _objects[name]


def code_behind(modules: Iterable[ModuleType | None]) -> list[tuple[str, str]]:
    """The source of the user's modules and of theirs that those import; of libraries, versions."""
    found: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        if (module := waiting.pop()) is None or module.__name__ in found:
            continue
        file = getattr(module, "__file__", None) or ""
        package = module.__name__.partition(".")[0]
        if file.endswith(".py") and not file.startswith(_INSTALLED) and package != "netedge":
            source = found[module.__name__] = _source(module)
            waiting += map(inspect.getmodule, list(vars(module).values()))
            waiting += _imported_from(source, module.__package__)
        else:
            found[package] = str(getattr(sys.modules.get(package), "__version__", ""))
    return sorted(found.items())


def _imported_from(source: str, package: str | None) -> Iterator[ModuleType | None]:
    """The modules of a file's `from X import Y`. A number does not say where it came from."""
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.ImportFrom):
            name = "." * statement.level + (statement.module or "")
            yield sys.modules.get(resolve_name(name, package))


def _source(module: ModuleType) -> str:
    try:
        return inspect.getsource(module)
    except OSError:  # an empty file
        return ""
