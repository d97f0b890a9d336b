"""What sets an alert's batches apart from the healthy ones around them."""
