"""Why an answer is bad, and what to do about it."""
