"""Work in pieces that fit in memory."""

from collections.abc import Iterator

_HELD = 2**21  # numbers at a time


def batches(count: int, width: int, *, least: int = 1) -> Iterator[slice]:
    """Slices of `count` rows, each few enough to hold at this width, or else `least` long."""
    length = max(_HELD // max(width, 1), least)
    return (slice(start, min(start + length, count)) for start in range(0, count, length))


def batch_sizes(count: int, width: int, *, least: int = 1) -> Iterator[int]:
    """The lengths of those slices."""
    return (part.stop - part.start for part in batches(count, width, least=least))
