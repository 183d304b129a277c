"""Small things that every layer uses. Nothing here knows about reinforcement learning."""
