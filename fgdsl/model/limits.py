"""The sizes past which fgdsl refuses, before it allocates."""

from fgdsl.errors import Span, check_limit

NESTING = 100
LABELS = 10**7
INSTANCES = 10**8
DENSE_CELLS = 10**9
SHOWN_CELLS = 10_000  # larger tables go to an .npz when saved, and have no values in JSON

_ALWAYS_FITS = 2**28


def memory() -> int:
    """The bytes that one job may use."""
    import psutil

    allowed = psutil.virtual_memory().total
    if hasattr(psutil, "RLIMIT_AS") and (cap := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        allowed = min(allowed, cap)
    return int(0.7 * allowed)


def fits_memory(size: float) -> bool:
    return size <= _ALWAYS_FITS or size <= memory()


def check_memory(what: str, size: float, span: Span | None = None, hint: str | None = None) -> None:
    if not fits_memory(size):
        check_limit(f"bytes of memory for {what}", size, memory(), span, hint)


def check_dense(what: str, cells: int, span: Span | None = None, copies: int = 4) -> None:
    check_limit(f"cells of {what}", cells, DENSE_CELLS, span)
    check_memory(what, 8 * copies * cells, span)
