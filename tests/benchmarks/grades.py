"""How well answers are read and graded, against outside grades: grades FILE...

Each file holds run records whose responses have `correct`, or cases with a `record` and a `want`,
or rounds of a debate. The answer sheet is taken off before a record is sent. It runs inside this
process, so it also runs with an older checkout on PYTHONPATH.
"""

import json
import os
import re
import sys
import tempfile
import time
from collections import Counter
from itertools import combinations
from pathlib import Path

import django

AGREED = ("collapsed", "converged")
REQUEST = 100
BOX = re.compile(r"\\boxed\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
ANSWER_IS = re.compile(r"[^.\n]*\b[Aa]nswer is:? (.+?)\.?\s*$")


def without_sheet(record):
    phases = [
        {key: phase[key] for key in phase.keys() - {"correct", "label"}}
        if isinstance(phase, dict)
        else phase
        for phase in record["phase_responses"]
    ]
    return {**record, "phase_responses": phases}


def stored(records):
    """Send the records, and return their batches with the processor time for each."""
    from django.test import Client

    from dashboard.batches.models import Batch
    from dashboard.projects import tokens
    from dashboard.projects.models import Project

    project = Project.objects.create(slug=f"p{Project.objects.count()}")
    token = tokens.issue(project, "grades")
    client = Client(headers={"Authorization": f"Bearer {token}", "Host": "127.0.0.1"})
    sent = [{**without_sheet(record), "id": str(at)} for at, record in enumerate(records)]
    started = time.process_time()
    for at in range(0, len(sent), REQUEST):
        body = json.dumps(sent[at : at + REQUEST])
        assert client.post("/api/v1/batches", body, "application/json").status_code == 200
    seconds = (time.process_time() - started) / len(sent)
    batches = {batch.source_id: batch for batch in Batch.objects.filter(project=project)}
    return [batches[record["id"]] for record in sent], seconds


def grades_of(batch):
    return (batch.facts or {}).get("correct") or [None] * len(batch.students)


def is_sure(batch):
    """A release without `sure` states everything as a fact."""
    return getattr(batch, "sure", True)


def share(part, whole):
    return f"{part}/{whole} ({part / whole:.1%})" if whole else "-"


def why_agreed(theirs, batch):
    if {True, False} <= {
        grade for grade, idea in zip(theirs, batch.idea_of, strict=True) if idea == 0
    }:
        return "both grades in one idea"
    return "another idea under 10%" if batch.ideas > 1 else "the other grade unread"


def show_graded(records):
    batches, seconds = stored(records)
    n, causes = Counter(), Counter()
    for record, batch in zip(records, batches, strict=True):
        theirs = [phase.get("correct") for phase in record["phase_responses"]]
        if "expected" in record:
            n.update(zip(theirs, grades_of(batch), strict=True))
        if True in theirs and False in theirs:
            is_agreed = batch.verdict in AGREED
            n.update(mixed=1, agreed=is_agreed, surely=bool(is_agreed and is_sure(batch)))
            causes.update([why_agreed(theirs, batch)] if is_agreed else [])
    right, wrong = (sum(n[grade, ours] for ours in (True, False, None)) for grade in (True, False))
    several = [batch for batch in batches if len(batch.students) > 1]
    print(f"  right graded wrong {share(n[True, False], right)}", end="; ")
    print(f"wrong graded right {share(n[False, True], wrong)}", end="; ")
    print(f"as the source {share(n[True, True] + n[False, False], right + wrong)}")
    print(
        f"  mixed but agreed {share(n['agreed'], n['mixed'])}, {n['surely']} of them sure", end=""
    )
    print(f"; sure {share(sum(bool(is_sure(batch)) for batch in several), len(several))}", end="")
    print(f"; {seconds * 1e3:.1f} ms a batch")
    for cause, count in causes.most_common():
        print(f"    {count} agreed with {cause}")


def show_pairs(records):
    n = Counter()
    for record, batch in zip(records, stored(records)[0], strict=True):
        labels = [phase["label"] for phase in record["phase_responses"]]
        for (a, idea_a), (b, idea_b) in combinations(zip(labels, batch.idea_of, strict=True), 2):
            n[a == b, idea_a is not None and idea_a == idea_b] += 1
    recalls = [n[same, same] / (n[same, True] + n[same, False]) for same in (True, False)]
    print(f"  balanced accuracy of pairs, without the meaning model: {sum(recalls) / 2:.3f}")


def show_cases(cases):
    batches, _ = stored([case["record"] for case in cases])
    n = Counter()
    for case, batch in zip(cases, batches, strict=True):
        want, got = case["want"], {"ideas": batch.ideas, "correct": grades_of(batch)}
        if all(got[key] == want[key] for key in want):
            n["right"] += 1
            continue
        pairs = zip(got["correct"], want.get("correct", ()), strict=False)
        is_firm = any(ours not in (None, wanted) for ours, wanted in pairs) or (
            is_sure(batch) and want.get("ideas", batch.ideas) != batch.ideas
        )
        n["wrong"] += bool(is_firm)
        print(f"  {'wrong' if is_firm else 'unsure'}: {case['kind']}: {got}")
    print(f"  exactly right {share(n['right'], len(cases))}; confidently wrong {n['wrong']}")


def marked_answer(text):
    found = BOX.findall(text) or ANSWER_IS.findall(text[-200:])
    return re.sub(r"[\s$]|(?<=\\)d(?=frac)", "", found[-1]) if found else None


def unmarked(text):
    """Take away boxes and "the answer is", but not the only statement of the answer."""
    answer, text = marked_answer(text), BOX.sub(r"\1", text)
    shorter = text[:-200] + ANSWER_IS.sub("", text[-200:])
    if answer in re.sub(r"[\s$]", "", shorter[-100:]):
        return shorter
    return re.sub(r"\b(?:[Tt]he|[Oo]ur|[Mm]y) (?:\w+ )?answer is", "we get", text)


def show_debate(records):
    rounds, are_unanimous = [], []
    for record in records:
        texts = [phase["response"] for phase in record["phase_responses"]]
        answers = set(map(marked_answer, texts))
        if None not in answers and len(texts) > 1:
            rounds.append({**record, "phase_responses": list(map(unmarked, texts))})
            are_unanimous.append(len(answers) == 1)
    n = Counter(zip(are_unanimous, (b.verdict in AGREED for b in stored(rounds)[0]), strict=True))
    for name, kind in ("unanimous", True), ("other", False):
        caught = share(n[kind, True], are_unanimous.count(kind))
        print(f"  {name} rounds called agreed, with their markers taken out: {caught}")


def show(path):
    records = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]
    print(path.stem)
    if "want" in records[0]:
        show_cases(records)
    elif "step" in records[0]:
        show_debate(records)
    elif "correct" in records[0]["phase_responses"][0]:
        show_graded(records)
    else:
        show_pairs(records)


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DIVERSITY_DATA_DIR"] = folder
        os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
        django.setup()
        from dashboard.runtime import database

        database.prepare()
        for path in sys.argv[1:]:
            show(Path(path))


if __name__ == "__main__":
    main()
