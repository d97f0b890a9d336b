"""Tells whether answers say the same thing. docs/meaning.md describes the method."""
