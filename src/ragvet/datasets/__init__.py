"""Named eval sets: their versions, and making one from a corpus."""
