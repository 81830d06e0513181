"""The HTTP API, the pages, tokens and background jobs."""
