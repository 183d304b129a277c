"""What the readable modules leave out of sight: checking arguments, and recording results."""
