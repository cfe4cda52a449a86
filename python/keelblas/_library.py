"""Finds the library, and wraps the functions of keelblas.h."""

import ctypes
import functools
import operator
import os

NATIVE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "native")
_INT_MAX = 2**31 - 1


class _DlInfo(ctypes.Structure):
    _fields_ = [("file", ctypes.c_char_p), ("unused", ctypes.c_void_p * 3)]


def is_global() -> bool:
    """Whether libraries that are loaded from now on will bind to a keelblas."""
    return hasattr(ctypes.CDLL(None), "keelblas_version")


def library_path() -> str:
    """The file of the keelblas that this process has preloaded, or else of this package's own."""
    if not is_global():
        return os.path.join(NATIVE, "libkeelblas.so")
    info = _DlInfo()
    address = ctypes.cast(ctypes.CDLL(None).keelblas_version, ctypes.c_void_p)
    ctypes.CDLL("libdl.so.2").dladdr(address, ctypes.byref(info))
    return os.fsdecode(info.file)


@functools.lru_cache(maxsize=1)
def _library() -> ctypes.CDLL:
    """Loaded privately, so that asking a question redirects nobody's calls."""
    return ctypes.CDLL(None if is_global() else library_path())


def text(library: ctypes.CDLL, function: str) -> str:
    """Calls a function that returns a C string."""
    call = library[function]
    call.restype = ctypes.c_char_p
    return str(call().decode())


def version() -> str:
    """The library's version."""
    return text(_library(), "keelblas_version")


def kernel_name() -> str:
    """The kernels in use: portable, sse2, avx, avx2, avx512 or neon."""
    return text(_library(), "keelblas_kernel_name")


def get_num_threads() -> int:
    """The most threads that a call will use."""
    return int(_library().keelblas_get_num_threads())


def set_num_threads(count: int) -> None:
    """Sets the most threads that a call will use; 0 restores the default."""
    _library().keelblas_set_num_threads(max(0, min(operator.index(count), _INT_MAX)))
