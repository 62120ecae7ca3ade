"""Compile with Cython each module that has a `.pxd` file of C types beside it.

Hatchling calls this when it builds the package, and `make` runs it when such a module changes.
Without a C compiler nothing is built, and the same `.py` files run as they are.
"""

import sys
from pathlib import Path
from typing import Any

from Cython.Build import cythonize
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from setuptools import Distribution, Extension

SOURCE = Path("src")
FLAGS = [] if sys.platform == "win32" else ["-O2", "-g0"]  # which halves the time to build
SHARED = "netedge.core._cython"  # Cython's own support code, built once and not in each module
DIRECTIVES = {
    "annotation_typing": False,  # annotations are for mypy; the C types are in the .pxd files
    "infer_types": True,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
}


def compile_modules() -> list[Path]:
    """Build beside the source, and give the extension modules that came of it."""
    sources = [header.with_suffix(".py") for header in sorted(SOURCE.rglob("*.pxd"))]
    wanted = [
        Extension(_module_name(path), [str(path)], extra_compile_args=FLAGS)
        for path in sources
        if path.exists()
    ]
    extensions = cythonize(
        [*wanted, Extension(SHARED, [], extra_compile_args=FLAGS)],
        build_dir="build",
        include_path=[str(SOURCE)],
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=SHARED,
    )
    for extension in extensions:
        extension.optional = True
    package = Distribution({"ext_modules": extensions, "package_dir": {"": str(SOURCE)}})
    command = package.get_command_obj("build_ext")
    command.inplace = command.parallel = True
    package.run_command("build_ext")
    built = (SOURCE / command.get_ext_filename(extension.name) for extension in extensions)
    return [path for path in built if path.exists()]


def _module_name(path: Path) -> str:
    return ".".join(path.relative_to(SOURCE).with_suffix("").parts)


class CompileHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if (built := compile_modules()) and version != "editable":
            build_data["force_include"] |= {str(p): str(p.relative_to(SOURCE)) for p in built}
            build_data.update(pure_python=False, infer_tag=True)


if __name__ == "__main__":
    compile_modules()
