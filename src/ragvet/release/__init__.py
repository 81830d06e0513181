"""Releases that halt themselves, all alerting, and the service level of the evaluator."""
