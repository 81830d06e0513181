"""Live traffic: taking it in, experiments on it, judging it, and eval sets that follow it."""
