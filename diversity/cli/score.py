"""`python -m diversity score FILE`"""

import argparse
import json
from typing import Any

from diversity.cli.files import read_values, tidy_keys
from diversity.cli.terminal import printable
from diversity.comparers.chain import COMPARERS
from diversity.formats.values import word
from diversity.harness.sampler import check_scoring
from diversity.ideas import group_answers
from diversity.records import Record, phases_of, score_and_medoid, snapshot, usable_answers
from diversity.vendi import DEFAULT_THRESHOLD

_TITLES = {comparer.name: comparer.title for comparer in COMPARERS}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = "Print the Vendi score, the ideas and the medoid of each set of answers."
    parser.set_defaults(command=_score_file)
    add = parser.add_argument
    add(
        "file",
        metavar="FILE",
        help="a file with a JSON array of answers, with records, or with one answer a line; "
        "- reads standard input",
    )
    add(
        "--threshold",
        type=float,
        default=DEFAULT_THRESHOLD,
        metavar="SCORE",
        help="the Vendi score below which a set has collapsed (default %(default)s)",
    )
    add(
        "--ngram-size",
        type=int,
        default=3,
        metavar="N",
        help="wording is compared in runs of this many characters (default %(default)s)",
    )
    add(
        "--prompt",
        default="",
        metavar="TEXT",
        help="the task's text, for answers that come without it",
    )
    add("--json", action="store_true", help="print a JSON object for each set, and no sentence")


def _score_file(arguments: argparse.Namespace) -> int:
    check_scoring(arguments.threshold, arguments.ngram_size)
    for prompt, phases in _answer_sets(arguments.file):
        result = _score(
            phases, prompt or arguments.prompt, arguments.threshold, arguments.ngram_size
        )
        print(json.dumps(result) if arguments.json else _sentence(result))
    return 0


def _answer_sets(name: str) -> list[tuple[str, list[Record]]]:
    values = read_values(name)
    if not values:
        raise ValueError(f"{name}: there are no answers in it")
    if all(map(_is_answer, values)):
        values = [values]
    sets = []
    for number, value in enumerate(values, 1):
        try:
            sets.append((_prompt(value), _phases(value)))
        except ValueError as error:
            place = f"{name}, record {number}" if len(values) > 1 else name
            raise ValueError(f"{place}: {error}") from None
    return sets


def _is_answer(value: Any) -> bool:
    if not isinstance(value, dict):
        return not isinstance(value, list)
    keys = tidy_keys(value).keys()
    return "response" in keys and not keys & {"phase_responses", "phases", "status", "vendi_score"}


def _prompt(value: Any) -> str:
    return word(tidy_keys(value), "prompt") if isinstance(value, dict) else ""


def _phases(value: Any) -> list[Record]:
    record = tidy_keys(value) if isinstance(value, dict) else {"phase_responses": value}
    for key in ("phases", "phase_responses"):
        if isinstance(record.get(key), list):
            record[key] = [tidy_keys(p) if isinstance(p, dict) else p for p in record[key]]
    phases = phases_of(snapshot(record))
    if phases is None:
        raise ValueError("expected a list of answers, or an object with phase_responses")
    for number, phase in enumerate(phases, 1):
        if "response" not in phase and not phase.get("error"):
            raise ValueError(f"answer {number} has no field named response")
        if not isinstance(phase.get("response"), str | None):
            raise ValueError(f"answer {number} is not text; put it in quotes")
    return phases


def _score(phases: list[Record], prompt: str, threshold: float, ngram_size: int) -> Record:
    answers = usable_answers(phases)
    score, selected = score_and_medoid(answers, ngram_size)
    ideas = group_answers(phases, prompt)
    # Long working can hide different answers from the score. A higher threshold asks for more.
    differ = ideas.count > 1 and threshold <= DEFAULT_THRESHOLD
    return {
        "vendi_score": score,
        "usable": len(answers),
        "failed": len(phases) - len(answers),
        "collapsed": len(answers) >= 2 and score < threshold and not differ,
        "selected_index": selected,
        "response": None if selected is None else answers[selected],
        "ideas": ideas.count,
        "sure": ideas.sure if len(answers) >= 2 else None,
        "unread": len(ideas.unread),
        "compared_by": ideas.compared_by,
        "idea_of": ideas.idea_of,
        "final_answers": ideas.finals,
    }


def _sentence(result: Record) -> str:
    left_out = f" ({result['failed']} blank or failed left out)" if result["failed"] else ""
    if result["usable"] < 2:
        return f"Unmeasured: fewer than two usable answers{left_out}."
    verdict = "collapsed" if result["collapsed"] else "not collapsed"
    return (
        f"Vendi score {result['vendi_score']:.2f} of {result['usable']}{left_out}: {verdict}. "
        f"{_ideas_sentence(result)}"
        f"Medoid: answer {result['selected_index'] + 1}, {printable(result['response'], 40)}"
    )


def _ideas_sentence(result: Record) -> str:
    cut_off = result["idea_of"].count(None) - result["failed"] - result["unread"]
    left_out = f" ({cut_off} without an answer after the reasoning)" if cut_off else ""
    if result["compared_by"] == "wording" and not cut_off:
        return ""  # The Vendi score has just said how far the wording differs.
    if not result["ideas"]:
        return f"No ideas{left_out}. "
    ideas = "1 idea" if result["ideas"] == 1 else f"{result['ideas']} ideas"
    unread = f", with {result['unread']} unread" if result["unread"] else ""
    about = "" if result["sure"] else "An estimated "
    return f"{about}{ideas}, by {_TITLES[result['compared_by']]}{unread}{left_out}. "
