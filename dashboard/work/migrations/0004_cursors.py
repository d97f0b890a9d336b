"""Lets a row stand for a range of batches. The rows that wait already stay valid as they are."""

from django.db import migrations, models

# One walk now does both. It starts from the newest batch, which repeats work but misses none.
JOIN_THE_WALKS = (
    """INSERT INTO work_due (job, project_id, subject, due_at)
        SELECT 'reindex', project_id, subject, due_at FROM work_due WHERE job = 'oldrepeats'
        ON CONFLICT (job, project_id, subject) DO UPDATE SET progress = ''""",
    "DELETE FROM work_due WHERE job = 'oldrepeats'",
)


class Migration(migrations.Migration):
    dependencies = [("work", "0003_reindex"), ("repeats", "0002_old_batches")]

    operations = [
        migrations.AddField("due", "through", models.BigIntegerField(null=True)),
        migrations.AddField("due", "is_quiet", models.BooleanField(null=True)),
        migrations.AddConstraint(
            "due",
            models.UniqueConstraint(
                fields=["job", "project", "through"],
                condition=models.Q(through__isnull=False),
                name="one_cursor",
            ),
        ),
        migrations.CreateModel(
            "Upgrade", [("version", models.SmallIntegerField(primary_key=True, serialize=False))]
        ),
        migrations.RunSQL(JOIN_THE_WALKS),
    ]
