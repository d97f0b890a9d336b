"""Raise this when a change can give a stored batch another result.

The worker then compares every stored batch again, in the background and without alerts.
"""

VERSION = 2
