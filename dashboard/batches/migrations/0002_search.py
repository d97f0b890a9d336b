from typing import Any

from django.db import migrations

SQL = {
    # Words arrive already split, and only their presence is kept: no text, no positions.
    "sqlite": [
        "CREATE VIRTUAL TABLE batches_search USING fts5(words, content='', detail=none, columnsize=0, tokenize='ascii')",
    ],
    "postgresql": [
        'CREATE TABLE batches_search (batch_id bigint PRIMARY KEY, words text[] COLLATE "C" NOT NULL)',
        "CREATE INDEX search_by_word ON batches_search USING gin (words)",
    ],
}


def create(apps: Any, schema_editor: Any) -> None:
    for statement in SQL[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


def drop(apps: Any, schema_editor: Any) -> None:
    schema_editor.execute("DROP TABLE batches_search")


class Migration(migrations.Migration):
    dependencies = [("batches", "0001_initial")]
    operations = [migrations.RunPython(create, drop)]
