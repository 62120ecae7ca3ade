"""What stands for code in the cache's keys: an estimator's, and our own."""

import ast
import inspect
import secrets
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import ModuleType

import xxhash

from netedge.core.clock import STARTED

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_CODE = (".py", ".pxd", ".yaml")  # the last are the built-in feature sets


@cache
def own_code() -> str:
    """A digest of the source. Installs from git can differ and still share a version number.

    It is the same for a checkout and for a wheel of it, on any system.
    """
    package, digest = Path(__file__).parent.parent, xxhash.xxh3_128()
    files = {
        file.relative_to(package).as_posix(): file
        for folder, _, names in package.walk()
        if folder.name != "__pycache__"
        for file in (folder / name for name in names if name.endswith(_CODE))
    }
    for name in sorted(name for name in files if not name.startswith("examples/")):
        digest.update(name.encode() + files[name].read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def code_behind(modules: Iterable[ModuleType | None]) -> list[tuple[str, str]]:
    """The source of the user's modules and of theirs that those import; of libraries, versions."""
    found: dict[str, str] = {}
    waiting = [(module.__name__, True) for module in modules if module]
    while waiting:
        name, is_used = waiting.pop(0)
        package, file = name.partition(".")[0], _file_of(name)
        if not file.endswith(".py") or file.startswith(_INSTALLED) or package == "netedge":
            if is_used:  # one that a function imports may or may not be loaded yet
                found[package] = str(getattr(sys.modules.get(package), "__version__", ""))
        elif name not in found:
            source = Path(file).read_bytes()
            found[name] = repr((source, _load_of(name, file)))
            parent = name if file.endswith("__init__.py") else name.rpartition(".")[0]
            waiting += ((other, False) for other in _imports(source, parent))
            if is_used:
                used = map(inspect.getmodule, list(vars(sys.modules[name]).values()))
                waiting[:0] = ((module.__name__, True) for module in used if module)
    return sorted(found.items())


def _file_of(name: str) -> str:
    """Empty for what is no module. A library is not imported to find its parts."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__file__", None) or ""
    if "." in name and _file_of(name.partition(".")[0]).startswith(_INSTALLED):
        return ""
    with suppress(ImportError, ValueError):
        return getattr(find_spec(name), "origin", None) or ""
    return ""


def _imports(source: bytes, package: str) -> Iterator[str]:
    """The modules that a file may import, in its functions too."""
    with suppress(SyntaxError, ImportError):  # which the import itself will report
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield (module := resolve_name("." * node.level + (node.module or ""), package))
                yield from (f"{module}.{alias.name}" for alias in node.names)


def _load_of(name: str, file: str) -> str:
    """A file that was edited during a session may differ from the module that was loaded from it.

    Its fits are then kept for that one load alone. A reload makes a new spec.
    """
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if spec is None or Path(file).stat().st_mtime < STARTED:
        return ""
    return str(vars(spec).setdefault("netedge_load", secrets.token_hex(8)))
