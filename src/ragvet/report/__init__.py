"""Plain results, and how they look in a terminal or a file."""
