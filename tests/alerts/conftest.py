from dataclasses import asdict

import pytest

from dashboard.alerts import engine, rules
from dashboard.alerts.conditions import CONDITIONS
from dashboard.alerts.models import Rule


@pytest.fixture
def feed(api, project):
    """Send records, run the rules, and return the project's alerts, oldest first."""

    def send(*records):
        if records:
            api.send(*records)
        engine.evaluate(project)
        return api.get("alerts", limit=1000)["results"][::-1]

    return send


@pytest.fixture
def only_rule(project):
    """Replace the project's rules with one."""

    def replace(kind, domain="", remind_minutes=None, **parameters):
        for rule in rules.rules_of(project):
            rules.delete(rule, "tests")
        condition = CONDITIONS[kind](**parameters)
        rule = Rule(project=project, name=condition.title, kind=kind, domain=domain)
        rule.parameters, rule.remind_minutes = asdict(condition), remind_minutes
        rules.save(rule, "tests")
        return rule

    return replace
