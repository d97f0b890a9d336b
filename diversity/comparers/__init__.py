"""The ways of telling which responses give the same answer."""
