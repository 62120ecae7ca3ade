"""Python's values as a config file would hold them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from netedge.core.errors import InputError
from netedge.data.readers.frames import is_frame
from netedge.runtime.user_code import name_object


def plain(value: Any, key: str = "") -> Any:
    """NumPy's numbers and arrays become numbers and lists, and an object of code its name."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufU":
        return value.tolist()
    if isinstance(value, Mapping):
        return {name: plain(item, f"{key}.{name}".lstrip(".")) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(plain(item, key) for item in value)
    if callable(value) and (key.endswith(".rule") or key.startswith("features.functions.")):
        return name_object(value)
    if is_frame(value) or not hasattr(value, "fit"):
        return value
    if key.rpartition(".")[2] != "model":
        raise InputError(
            f"{key}: an estimator object can stand only for model. Build the whole estimator in "
            "Python, and give that."
        )
    return name_object(value)
