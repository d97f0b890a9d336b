"""The conventions in which instrumentors write an LLM call onto its span."""
