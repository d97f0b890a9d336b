"""Prepares answers for a reader, on the batch page and in the admin."""
