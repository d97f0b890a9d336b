"""Measure and prevent diversity collapse inside an agent harness. Standard library only.

Nothing is imported here, so that a program pays only for the modules it uses.
"""
