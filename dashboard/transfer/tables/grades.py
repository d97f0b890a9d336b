"""The words in which tables say that a response is right or wrong."""

from dashboard.common.values import read_boolean

_RIGHT = {"pass", "passed", "correct", "right", "✓", "✔", "✅"}
_WRONG = {"fail", "failed", "incorrect", "wrong", "✗", "✘", "❌"}


def is_verdict(value: object) -> bool:
    """Unlike yes or 1, such a word is never anything but a grade."""
    return isinstance(value, str) and value.strip().lower() in _RIGHT | _WRONG


def read_grade(value: object) -> bool:
    return str(value).strip().lower() in _RIGHT if is_verdict(value) else read_boolean(value)


def is_grade(value: object) -> bool:
    try:
        read_grade(value)
    except ValueError:
        return False
    return True
