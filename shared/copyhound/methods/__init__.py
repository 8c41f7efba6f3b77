"""The published methods. docs/methods.md says what each one does and how well."""

from copyhound.methods.method import Descriptor, Descriptors, Method, Role
from copyhound.methods.packing import pack, unpack
from copyhound.methods.registry import METHODS, VARIANTS, compare_all, describe_all, method_named

__all__ = [
    "METHODS",
    "VARIANTS",
    "Descriptor",
    "Descriptors",
    "Method",
    "Role",
    "compare_all",
    "describe_all",
    "method_named",
    "pack",
    "unpack",
]
