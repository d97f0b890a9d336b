"""The server, the worker and the commands."""
