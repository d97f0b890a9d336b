"""What several parts of the library need, and what knows nothing of students or batches."""
