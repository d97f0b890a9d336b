"""Gives a ruling from the cache, or from the model while today's calls last."""

import logging
from datetime import timedelta

from django.db.models import F
from django.utils import timezone
from django.utils.crypto import salted_hmac

from dashboard.common.db import write_transaction
from dashboard.judge import question
from dashboard.judge.models import Day, Ruling
from dashboard.judge.source import Source
from dashboard.projects.models import Project
from diversity.chat import ChatError

logger = logging.getLogger(__name__)

KEEP = timedelta(days=90)
# After a failed call nothing is asked for this long, so that no verdict waits on a dead server.
PAUSE = timedelta(minutes=1)
# Every project sees these, so they leave out the reply, which may quote another's text.
FAILED = "The last call to the judge failed. The server's log has the cause."
UNCLEAR = "The judge's last reply was neither “same” nor “different”. Try a more capable model."


class NoRuling(Exception):
    """The judge cannot settle this pair now."""


class Judge:
    def __init__(self, chosen: Source) -> None:
        self._source = chosen
        self._asker = question.Asker(chosen)

    def is_same(self, project: Project, prompt: str, a: str, b: str) -> bool:
        """Call it outside any transaction."""
        asked = question.write(prompt, a, b)
        # Keyed with the install's secret, so that a copy of the table confirms no guess at a text.
        everything = "\n".join([self._source.model, question.INSTRUCTIONS, asked])
        digest = salted_hmac("ruling", everything, algorithm="sha256").hexdigest()
        known = Ruling.objects.filter(project=project, digest=digest).first()
        if known:
            return known.is_same
        is_same = self._ask(asked)
        with Project.locked(project.pk):
            ruling = {"is_same": is_same, "day": timezone.now().date()}
            Ruling.objects.get_or_create(project=project, digest=digest, defaults=ruling)
        return is_same

    def _ask(self, asked: str) -> bool:
        day = self._take_call()
        try:
            is_same = self._asker.is_same(asked)
        except ChatError as error:
            logger.warning("The judge failed, so meaning decides for a minute: %s", error.cause)
            _note(day, problem=FAILED, paused_until=timezone.now() + PAUSE)
            raise NoRuling from error
        if is_same is None:
            _note(day, problem=UNCLEAR)
            raise NoRuling
        if day.problem:
            _note(day, problem="")
        return is_same

    def _take_call(self) -> Day:
        """Count a call before it is made, in one statement, so that workers cannot overshoot."""
        now = timezone.now()
        with write_transaction():
            day, is_new = Day.objects.get_or_create(date=now.date())
            if is_new:
                Ruling.objects.filter(day__lt=day.date - KEEP).delete()
            is_allowed = (
                Day.objects.filter(date=day.date, calls__lt=self._source.calls_a_day)
                .exclude(paused_until__gt=now)
                .update(calls=F("calls") + 1)
            )
        if not is_allowed:
            raise NoRuling
        return day


def today() -> Day:
    date = timezone.now().date()
    return Day.objects.filter(date=date).first() or Day(date=date)


def _note(day: Day, **changes: object) -> None:
    with write_transaction():
        Day.objects.filter(date=day.date).update(**changes)
