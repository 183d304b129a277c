"""Run the benchmarks: python -m benchmarks [name ...]. Each compares within one run."""

import importlib
import os
import platform
import sys

NAMES = [
    "training",
    "beyond_tables",
    "waits",
    "own_problems",
    "solving",
    "bootstrap",
    "sweeps",
    "startup",
    "scaling",
    "notebooks",
    "sliders",
]

print(f"{platform.platform()}, Python {platform.python_version()}, {os.cpu_count()} cores")
for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"There is no benchmark {name!r}. Choose from: {', '.join(NAMES)}.")
    module = importlib.import_module(f"benchmarks.{name}")
    print(f"\n{module.__doc__}")
    module.main()
