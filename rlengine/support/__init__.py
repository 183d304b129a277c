"""Small things that every folder uses. Nothing here knows about reinforcement learning."""
