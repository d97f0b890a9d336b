"""The README and docs/, served as the manual, so that help needs no network."""
