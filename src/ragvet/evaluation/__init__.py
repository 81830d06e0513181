"""Evaluating cases, and the runs that result."""
