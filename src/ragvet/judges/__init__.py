"""Judges answer questions about a case with findings. They never touch the store."""
