"""Lists that a function takes from outside, which Numba cannot hold. They become tuples."""

LONGEST = 1_000  # entries, counting those of inner lists. A longer tuple takes long to compile.
TOO_LONG = f"a list of over {LONGEST:,} entries. Make it a NumPy array"


def frozen(value: object) -> object:
    """A constant with tuples for lists."""
    return tuple(map(frozen, value)) if type(value) in (list, tuple) else value  # type: ignore[call-overload]


def count_entries(value: object) -> int:
    return sum(map(count_entries, value)) if isinstance(value, list | tuple) else 1
