"""OTLP/HTTP in its two encodings. Each module has `MEDIA_TYPE`, `read`, `success`, `failure`."""
