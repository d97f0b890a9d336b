"""A database backend for Django, which looks for it in a package with a module `base`."""
