"""Deriving a model from `reset` and `step`. `exploring.explore` is the way in."""
