from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, time, timedelta

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import AnonymousUser
from django.db import models
from django.urls import reverse
from django.utils import timezone

from dashboard.common.db import query, write_transaction

Viewer = AbstractBaseUser | AnonymousUser


class ProjectQuerySet(models.QuerySet["Project"]):
    def visible_to(self, user: Viewer) -> "ProjectQuerySet":
        if getattr(user, "is_superuser", False):
            return self.filter(is_deleted=False)
        return self.filter(memberships__user=user.pk) if user.is_authenticated else self.none()


class Project(models.Model):
    class Scrub(models.IntegerChoices):
        """Whether SQLite's files may still hold words of deleted texts."""

        DONE = 0
        DUE = 1
        RUNNING = 2
        # Only the write-ahead log may, since the texts were never in the search index.
        LOG_DUE = 3

    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=100)
    is_sample = models.BooleanField(default=False, editable=False)
    # Rises with every change that pages show, so that a poll can tell when nothing happened.
    revision = models.BigIntegerField(default=0, editable=False)
    meaning_threshold_with_prompt = models.FloatField(default=0.65)
    meaning_threshold_without_prompt = models.FloatField(default=0.78)
    # Null keeps them for good. `retention.configure` sets both.
    keep_texts_days = models.PositiveIntegerField(null=True, editable=False)
    keep_batches_days = models.PositiveIntegerField(null=True, editable=False)
    # Batches before this UTC midnight are gone, or going; only their totals remain.
    pruned_before = models.DateTimeField(null=True, editable=False)
    # No newer batch has an id that was hashed with our scores. See `batches/older_ids.py`.
    scored_ids_until = models.DateTimeField(null=True, editable=False)
    # The last batch that the dropping of texts has passed, oldest first.
    texts_swept_time = models.DateTimeField(null=True, editable=False)
    texts_swept_id = models.BigIntegerField(null=True, editable=False)
    scrub = models.SmallIntegerField(choices=Scrub, default=Scrub.DONE, editable=False)
    # Hidden from everyone, while the worker removes its rows.
    is_deleted = models.BooleanField(default=False, editable=False)

    objects = ProjectQuerySet.as_manager()

    class Meta:
        ordering = ["is_sample", "slug"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("overview", args=[self.slug])

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Open a transaction as the project's only writer, and tell open pages of the change.

        Taking this one lock first keeps totals and identities exact across processes, and
        leaves PostgreSQL no order in which to deadlock.
        """
        with write_transaction():
            # As the ORM's two statements, this would cost a single record 13% more CPU time.
            rows = query(
                "UPDATE projects_project SET revision = revision + 1 WHERE id = %s "
                "RETURNING keep_texts_days, pruned_before, is_deleted",
                [self.pk],
            )
            if not rows:
                raise Project.DoesNotExist(f"The project {self.slug} has been deleted.")
            self.keep_texts_days = rows[0][0]
            if rows[0] != (None, None, False) or self.pruned_before:
                self.refresh_from_db(fields=["pruned_before", "texts_swept_time", "is_deleted"])
            yield

    @staticmethod
    @contextmanager
    def locked(pk: int) -> Iterator[None]:
        """Take the lock of `writing` for work that no page shows, so that none refreshes."""
        with write_transaction():
            list(Project.objects.select_for_update(no_key=True).filter(pk=pk).values("pk"))
            yield

    def is_pruned(self, moment: datetime) -> bool:
        return self.pruned_before is not None and moment < self.pruned_before

    def keeps_texts_of(self, moment: datetime) -> bool:
        if self.keep_texts_days is None:
            return True
        # The sweep never turns back, and its host's clock may be ahead of ours.
        is_swept = self.texts_swept_time is not None and moment <= self.texts_swept_time
        return not is_swept and moment >= horizon(self.keep_texts_days)

    def is_managed_by(self, user: Viewer) -> bool:
        if getattr(user, "is_superuser", False):
            return True
        return self.memberships.filter(user=user.pk, role=Membership.Role.OWNER).exists()


def horizon(days: int) -> datetime:
    """Return the latest UTC midnight that is at least `days` ago."""
    return datetime.combine(timezone.now().date() - timedelta(days=days), time.min, UTC)


class Membership(models.Model):
    class Role(models.TextChoices):
        MEMBER = "member"
        OWNER = "owner"

    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role, default=Role.MEMBER)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_membership")]


class Token(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    # Enough of the token's start to recognise it in a list.
    hint = models.CharField(max_length=12, editable=False)
    can_ingest = models.BooleanField()
    can_read = models.BooleanField()
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True, editable=False)
    revoked_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.name

    @property
    def scopes(self) -> list[str]:
        return ["ingest"] * self.can_ingest + ["read"] * self.can_read


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def usable(self) -> "InvitationQuerySet":
        """Leave out those of someone who is no longer an owner, who could else come back by one."""
        ownership = Membership.objects.filter(
            project=models.OuterRef("project"),
            user=models.OuterRef("invited_by"),
            role=Membership.Role.OWNER,
        )
        return self.filter(
            models.Exists(ownership) | models.Q(invited_by__is_superuser=True),
            invited_by__is_active=True,
            project__is_deleted=False,
            used_at=None,
            expires_at__gt=timezone.now(),
        )


class Invitation(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    email = models.EmailField("email address")
    role = models.CharField(max_length=10, choices=Membership.Role, default=Membership.Role.MEMBER)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    invited_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    # Only the mailbox has seen such a link, so whoever uses it has proved the address.
    is_mailed = models.BooleanField(default=False)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)

    objects = InvitationQuerySet.as_manager()


class Identity(models.Model):
    """Ties an account to a person as the provider of single sign-on knows them."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identities")
    issuer = models.TextField()
    subject = models.TextField()
    # False for a tie that may rest on an address for which the provider does not vouch.
    is_confirmed = models.BooleanField("confirmed", default=True)

    class Meta:
        verbose_name_plural = "identities"
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_account_a_person"),
            models.UniqueConstraint(fields=["issuer", "user"], name="one_person_an_account"),
        ]

    def __str__(self) -> str:
        return self.subject


class ResetMail(models.Model):
    """A link for a new password that was asked for, and that no mail server has taken yet."""

    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="+"
    )
    asked_at = models.DateTimeField()
    due_at = models.DateTimeField()


class Change(models.Model):
    """A line of the log. It holds names as text, and so outlives what it names."""

    class Via(models.TextChoices):
        PAGE = "page"
        ADMIN = "admin"
        COMMAND = "command"

    # Null for what concerns the whole install, which only administrators see.
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="changes")
    made_at = models.DateTimeField("time", default=timezone.now)
    actor = models.TextField("who")
    via = models.CharField(max_length=10, choices=Via)
    topic = models.CharField(max_length=10)
    text = models.TextField("what")

    def __str__(self) -> str:
        return self.text


class Heartbeat(models.Model):
    """When a background job last went round, and what stopped it if it failed."""

    job = models.CharField(max_length=50, primary_key=True)
    beat_at = models.DateTimeField()
    error = models.TextField(blank=True)
