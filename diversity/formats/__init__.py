"""Reads responses and prompts in the forms in which models' APIs give them.

The reporter, the dashboard's ingest and its trace reader all use this one reading.
"""
