"""Small tools with no tables of their own, which every other layer may use."""
