"""Read-only queries. Pages, the API and metrics all take their numbers from here."""
