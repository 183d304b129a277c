"""Refusing a job that would not fit."""

import os

import psutil


def must_fit(n_bytes: float, cure: str) -> None:
    """Refuse a result larger than half of the memory (on Binder and JupyterHub, of the quota)."""
    limit = int(os.environ.get("MEM_LIMIT") or psutil.virtual_memory().total) / 2
    if n_bytes > limit:
        raise ValueError(
            f"The result would need {n_bytes / 1e9:,.1f} GB of memory, and the limit is "
            f"{limit / 1e9:.1f} GB, half of what there is. {cure}"
        )
