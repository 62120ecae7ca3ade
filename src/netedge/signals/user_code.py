"""Moved to `netedge.runtime.user_code`."""

from netedge.runtime.user_code import OBJECT_PREFIX, name_object, named_object

__all__ = ["OBJECT_PREFIX", "name_object", "named_object"]
