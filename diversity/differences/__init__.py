"""Alike, yet different: what parts two answers that a similarity would join.

`near_copies` and `swaps` hold for every comparison of prose. Where it is compared by meaning,
`conflicts` and `picks` lower the similarity, and `endings` parts those that end in other figures.
"""
