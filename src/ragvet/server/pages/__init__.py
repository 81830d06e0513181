"""The web app: plain pages and forms, rendered on the server."""
