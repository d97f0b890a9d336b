"""A project of model-written sample data, scored and alerted on like any other."""
