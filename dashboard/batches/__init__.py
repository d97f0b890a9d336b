"""Stored batches: tables, scores, verdicts and totals. Only `store` writes them."""
