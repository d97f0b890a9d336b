"""Which context blocks matter, as isolated batches show it."""
