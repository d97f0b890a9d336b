"""Compares programs. Nothing is ever run."""
