"""The accelerator, which is optional. `trusted_runs.attempt_all` is the only way in.

All use of Numba's internals is in this folder. Without it, everything runs in plain Python.
"""
