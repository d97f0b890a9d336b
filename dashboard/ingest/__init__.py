"""From bytes to run records. Nothing here knows about HTTP."""
