from typing import Any

from django.contrib.sessions.backends.db import SessionStore
from django.db import migrations, models

GOOGLE = ("https://accounts.google.com", "accounts.google.com")
SIGN_ON = "dashboard.projects.identities.SignOnBackend"


def doubt_google(apps: Any, _: Any) -> None:
    """Release 1.1 let personal Google accounts in, and kept nothing that tells which they are."""
    doubted = apps.get_model("projects", "Identity").objects.filter(issuer__in=GOOGLE)
    if not doubted.update(is_confirmed=False):
        return
    users = {str(pk) for pk in doubted.values_list("user", flat=True)}
    for session in apps.get_model("sessions", "Session").objects.all():
        values = SessionStore().decode(session.session_data)
        if values.get("_auth_user_backend") == SIGN_ON and values.get("_auth_user_id") in users:
            session.delete()


class Migration(migrations.Migration):
    dependencies = [("projects", "0002_team"), ("sessions", "0001_initial")]

    operations = [
        migrations.AddField(
            "identity", "is_confirmed", models.BooleanField(default=True, verbose_name="confirmed")
        ),
        migrations.AlterField(
            "project",
            "scrub",
            models.SmallIntegerField(
                choices=[(0, "Done"), (1, "Due"), (2, "Running"), (3, "Log Due")],
                default=0,
                editable=False,
            ),
        ),
        migrations.RunPython(doubt_google, migrations.RunPython.noop),
    ]
