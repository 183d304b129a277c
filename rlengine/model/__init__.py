"""Environments as numbers, and the exact answers. `mdp.world_of` is the way in."""
