"""The user's own estimators, functions and rules: how they are named, loaded and blamed."""

import importlib.util
import inspect
import io
import linecache
import pickle
import sys
import sysconfig
import threading
import traceback
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Annotated, Any

from pydantic import BeforeValidator

from netedge.core.errors import InputError, suggest
from netedge.core.settings import Written, absolute_path
from netedge.runtime.fingerprint import code_behind
from netedge.runtime.tasks import content_key

OBJECT_PREFIX = "object:"

_objects: dict[str, Any] = {}
_PICKLING = threading.Lock()
_NOT_THE_USERS = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parent.parent),
    "<frozen",
)


def as_reference(value: Any) -> Any:
    if callable(value):
        return name_object(value)
    if not isinstance(value, str) or value.startswith(OBJECT_PREFIX):
        return value
    place, _, name = value.rpartition(":")
    if not place.endswith(".py") or not name.isidentifier():
        raise ValueError(f"expected FILE.py:NAME; got '{value}'")
    file = Written(place)
    file.folder = value.folder if isinstance(value, Written) else Path.cwd()
    if not Path(path := absolute_path(file)).is_file():
        raise ValueError(f"{path} does not exist")
    return f"{path}:{name}"


Reference = Annotated[str, BeforeValidator(as_reference)]
"""A setting that names a function or a class: `FILE.py:NAME`, or the object itself in Python."""


@dataclass(frozen=True, eq=False, repr=False)
class UserCode:
    """What a `Reference` names. It carries its code, so that it can be sent to other machines."""

    reference: str
    source: str | None = None
    given: Any = None
    """The object, where there is no file."""

    @classmethod
    def of(cls, reference: str) -> UserCode:
        if reference.startswith(OBJECT_PREFIX):
            return cls(reference, given=named_object(reference))
        return cls(reference, source_of(Path(reference.rpartition(":")[0])))

    def load(self) -> Any:
        """The function or the class."""
        if self.source is None:
            return self.given
        module, name = self._module(), self.reference.rpartition(":")[2]
        if not callable(found := getattr(module, name, None)):
            public = [known for known in vars(module) if not known.startswith("_")]
            hint = suggest(name, public)
            raise InputError(f"{module.__file__} has no function or class '{name}'.{hint}")
        return found

    def fresh(self) -> Any:
        """`load`, but a copy that shares no globals, closures or attributes with any other."""
        if self.source is None:
            return _CopyingUnpickler(io.BytesIO(self._pickled)).load()
        module = self._module()
        path = str(module.__file__)
        # Standard output is for results, and cannot be redirected for one thread alone.
        names: dict[str, Any] = {
            "__name__": module.__name__,
            "__file__": path,
            "print": _print_to_stderr,
        }
        _run(path, self.source, names)
        return names[self.reference.rpartition(":")[2]]

    @property
    def name(self) -> str:
        """For messages."""
        if self.source is None:
            return self.reference.removeprefix(OBJECT_PREFIX).rpartition("_")[0]
        return Path(self.reference).name

    @cached_property
    def _pickled(self) -> bytes:
        """With its code, and the globals that it uses, even if its module can be imported."""
        import cloudpickle

        module = inspect.getmodule(getattr(self.given, "func", self.given))  # within a partial
        is_own = not getattr(module, "__file__", "<frozen").startswith(_NOT_THE_USERS)
        with _PICKLING, ExitStack() as undo:
            if (
                module
                and is_own
                and module.__name__ not in cloudpickle.list_registry_pickle_by_value()
            ):
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
            try:
                return bytes(cloudpickle.dumps(self.given))
            except Exception as error:
                raise failure(f"{self.name} cannot be copied", error) from error

    @cached_property
    def key(self) -> str:
        """Stands for its code, and for that of the user's other files that it imports."""
        if self.source is None:
            return self.reference
        return content_key(self.reference.rpartition(":")[2], code_behind([self._module()]))

    def __repr__(self) -> str:
        return f"UserCode({self.key})"

    def _module(self) -> ModuleType:
        assert self.source is not None
        return executed(self.reference.rpartition(":")[0], self.source)


class _CopyingUnpickler(pickle.Unpickler):
    """cloudpickle gives back the very class that it pickled, unless it is denied the class's id."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if name != "_make_skeleton_class":
            return found
        return lambda kind, label, bases, keys, _, extra: found(
            kind, label, bases, keys, None, extra
        )


def _print_to_stderr(*values: object, **options: Any) -> None:
    print(*values, **{"file": sys.stderr, **options})


def failure(what: str, error: Exception) -> InputError:
    """`what`, then the error and the innermost line of the user's own that led to it."""
    message = f"{what}: {type(error).__name__}: {error}"
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if f.filename.endswith((".py", ">"))]  # not a library's compiled part
    if own := [f for f in own if not f.filename.startswith(_NOT_THE_USERS)]:
        message += f"\n  {own[-1].filename}, line {own[-1].lineno}, in {own[-1].name}"
        message += f"\n    {own[-1].line}" if own[-1].line else ""
    return InputError(message)


def source_of(file: Path) -> str:
    return _source(file, file.stat().st_mtime_ns)


@lru_cache(maxsize=32)
def _source(file: Path, modified: int) -> str:
    return importlib.util.decode_source(file.read_bytes())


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
    # For messages, also on a machine that does not have the file.
    linecache.cache[path] = (len(source), None, source.splitlines(keepends=True), path)
    with redirect_stdout(sys.stderr):
        _run(path, source, vars(module))
    return module


def _run(path: str, source: str, names: dict[str, Any]) -> None:
    try:
        exec(compile(source, path, "exec"), names)
    except Exception as error:
        raise failure(f"{path} failed when run", error) from error


def name_object(value: Any) -> str:
    """Keep a copy of an object, under a name that stands for its content."""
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

    Pickler(content := io.BytesIO()).dump(value)
    label = getattr(value, "__name__", type(value).__name__)
    name = f"{OBJECT_PREFIX}{label}_{content_key(content.getvalue(), code_behind(modules))[:16]}"
    _objects[name] = cloudpickle.loads(content.getvalue())
    return name


def named_object(name: str) -> Any:
    if name not in _objects:
        raise InputError(
            f"{name} was an object in a Python session, which a config file cannot "
            "hold. Give it again through netedge.run, or name it as FILE.py:NAME."
        )
    return _objects[name]
