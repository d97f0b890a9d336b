from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("alerts", "0006_rules_on_a_change")]

    operations = [
        migrations.RemoveField("alert", "announced_at"),
        migrations.RemoveField("channel", "moved_at"),
    ]
