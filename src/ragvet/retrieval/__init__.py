"""Ranking measures, and the labels and files that they are computed from. Nothing here sees an answer."""
