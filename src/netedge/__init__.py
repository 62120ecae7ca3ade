"""What is left of a signal after trading costs, and after all the tries it took to find it."""

from netedge.core.version import __version__

__all__ = ["__version__"]
