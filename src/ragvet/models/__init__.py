"""The models that judges run on. Nothing here knows about cases or scores."""
