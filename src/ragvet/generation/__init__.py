"""From findings to generation scores. Every function here is pure."""
