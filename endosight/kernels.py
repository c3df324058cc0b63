"""Compiled inner loops."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(signatures: str | list[Any]) -> Callable[[Function], Function]:
    """Compile on import, so that no live frame waits for it, and keep the result on disk."""
    compiler: Any = numba.njit(signatures, cache=True, fastmath=True, nogil=True, error_model="numpy")
    return compiler
