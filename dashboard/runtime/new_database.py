"""Gives an empty database today's tables at once.

Replaying the migrations makes a first start five times as long, and three times even when they are
squashed. A test holds the result equal to that of the migrations.
"""

from importlib import import_module

from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.db.migrations.executor import MigrationExecutor


def create(executor: MigrationExecutor) -> None:
    """Make every table and note every migration as applied, in one transaction."""
    # The models as the last migrations leave them, built once rather than after each operation.
    apps = executor.loader.project_state().apps
    executor.recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.managed and not model._meta.proxy:
                editor.create_model(model)
        # The search index is the only table that has no model.
        import_module("dashboard.batches.migrations.0001_initial").create_search(apps, editor)
        for app, name in sorted(executor.loader.disk_migrations):
            executor.recorder.record_applied(app, name)
    emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)
