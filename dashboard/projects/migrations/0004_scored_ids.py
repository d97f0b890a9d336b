from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("projects", "0003_confirmed_identities")]

    operations = [
        migrations.AddField(
            "project", "scored_ids_until", models.DateTimeField(editable=False, null=True)
        ),
    ]
