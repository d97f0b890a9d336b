"""The entry point of every command."""

import gc
import logging
import os
import sys


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
    # The matrices are tiny, so extra BLAS threads only spin and take memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports, migrations and bulk ingest make many objects and few cycles, so collect seldom.
    gc.set_threshold(20_000)

    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    try:
        django.setup()
        logging.captureWarnings(True)
        execute_from_command_line()
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
