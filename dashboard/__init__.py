"""The Django project that stores, charts and alerts on run records."""
