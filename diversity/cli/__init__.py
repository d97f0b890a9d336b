"""The commands of `python -m diversity`."""
