"""Recognises what has been imported before, so that importing it again adds nothing."""
