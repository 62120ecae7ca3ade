"""Estimators that are not in the library: how they are loaded, and how objects are named."""

import importlib
import io
import sys
from contextlib import redirect_stdout
from functools import lru_cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from netedge.core.errors import InputError
from netedge.runtime.fingerprint import code_behind
from netedge.runtime.tasks import content_key

OBJECT_PREFIX = "object:"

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
    if (folder := str(Path(path).parent)) not in sys.path:
        sys.path.append(folder)  # for good, since a method may import when it is called
    try:
        with redirect_stdout(sys.stderr):
            exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"{path} failed when run: {type(error).__name__}: {error}") from error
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
            elif isinstance(part, ModuleType):
                modules.append(part)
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
