"""From an environment to numbers. `mdp.world_of` is the way in."""
