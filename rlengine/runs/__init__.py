"""A job, its runs in plain Python, and their scores."""
