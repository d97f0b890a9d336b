import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("alerts", "0004_first_rules")]

    operations = [
        migrations.AddField("alert", "is_late", models.BooleanField(default=False)),
        migrations.AddField("alert", "is_rise", models.BooleanField(default=False)),
        migrations.AlterField("alert", "is_recurring", models.BooleanField(default=False)),
        migrations.AddField("message", "is_refused", models.BooleanField(default=False)),
        migrations.AddField("message", "may_have_arrived", models.BooleanField(default=False)),
        migrations.CreateModel(
            name="Notice",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "alert",
                        "channel",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("firing", "Firing"),
                            ("reminder", "Reminder"),
                            ("resolved", "Resolved"),
                        ],
                        max_length=20,
                    ),
                ),
                ("at", models.DateTimeField()),
                (
                    "alert",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="alerts.alert",
                    ),
                ),
                (
                    "channel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notices",
                        to="alerts.channel",
                    ),
                ),
            ],
        ),
    ]
