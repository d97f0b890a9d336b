"""OpenTelemetry spans: kept as they arrive, and turned into batches once a trace is quiet."""
