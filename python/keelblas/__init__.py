"""A BLAS that never takes its host down. Call `install()` before importing NumPy or torch."""

from . import _threadpoolctl
from ._install import install
from ._library import get_num_threads, kernel_name, library_path, set_num_threads, version

__all__ = [
    "get_num_threads",
    "install",
    "kernel_name",
    "library_path",
    "set_num_threads",
    "version",
]

_threadpoolctl.register()
