"""Compares JSON and tool calls."""
