"""Has the worker add the prompts of phases to the search index, from the newest batch back."""

from django.db import migrations

START_THE_WALK = """
    INSERT INTO work_due (job, project_id, subject, due_at)
    SELECT 'reindex', id, 0, CURRENT_TIMESTAMP FROM projects_project p
    WHERE EXISTS (SELECT 1 FROM batches_batch WHERE project_id = p.id)
    ON CONFLICT (job, project_id, subject) DO UPDATE SET progress = ''
"""


class Migration(migrations.Migration):
    dependencies = [("work", "0004_cursors"), ("batches", "0001_initial")]

    operations = [migrations.RunSQL(START_THE_WALK, migrations.RunSQL.noop)]
