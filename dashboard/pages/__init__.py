"""The screens that people use, one module each."""
