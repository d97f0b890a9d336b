"""Django's SQLite backend, tuned for statements with thousands of parameters."""
