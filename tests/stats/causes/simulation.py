"""A domain whose batches begin to collapse, among ten differences that do no harm."""

from random import Random

from dashboard.stats.causes import contrast, traits
from dashboard.stats.causes.traits import Trait

# How each cause changes a batch, and the trait that should be named.
CAUSES = {
    "temperature 0": ({"temperature": 0}, Trait("greedy")),
    "same seed": ({"seed": 7}, Trait("same_seed")),
    "one model": ({"model": "a"}, Trait("one_model")),
    "cache": ({"replayed": "cached"}, Trait("cached")),
    "block": ({"blocks": {"style": [0, 1, 2], "prior": [0, 1, 2]}}, Trait("block", "prior")),
    "model": ({"model": ["a", "b", "d"]}, Trait("model", "", "a + b + d")),
    "setting": ({"top_p": 0.1}, Trait("top_p", "", "0.1")),
    "system prompt": ({"system_prompt": "bb"}, Trait("system_prompt", "", "bb")),
    "tag": ({}, Trait("tag", "index", "new")),
}
USUAL = {
    "temperature": 0.8,
    "top_p": 1,
    "seed": [0, 1, 2],
    "model": ["a", "b", "c"],
    "system_prompt": "aa",
    "blocks": {"style": [0, 1, 2]},
}


def cases(draw, cause=None, share=1.0, rates=(0.03, 0.8), before=600, during=40):
    """From `before` on, `share` of the batches have the cause, which may go unrecorded."""
    size, found = before + during, []
    changes = {name: draw.randrange(1, size) for name in ("release", "library")}
    hour, shift = draw.randrange(15, 60), draw.randrange(30, 120)
    # Tasks recur, and some of them collapse far more often than others.
    proneness = [draw.choice([0.2, 0.2, 0.2, 3.4]) for _ in range(40)]
    customers = [draw.choice("xyz") for _ in proneness]
    offset = draw.randrange(1000)
    for place in range(size):
        task = draw.randrange(len(proneness))
        is_hit = place >= before and draw.random() < share
        tags = {name: "new" if place >= at else "old" for name, at in changes.items()} | {
            "request": place,
            "hour": (place + offset) // hour,
            "shift": (place + offset) // shift % 2,
            "region": draw.choice(["eu", "us"]),
            "host": draw.randrange(12),
            "beta": draw.random() < 0.1,
            "customer": customers[task],
            "index": "new" if is_hit and cause == "tag" else "old",
        }
        row = dict.fromkeys(traits.COLUMNS) | {
            "setup": USUAL | (CAUSES[cause][0] if is_hit and cause else {}),
            "tags": tags,
            "students": ["ada", "bo", draw.choice(["cy", "di"])],
            "size": 3,
            "sent_task_id": str(task),
        }
        is_bad = draw.random() < (rates[1] if is_hit else rates[0] * proneness[task])
        having = traits.of(row, about_agreement=True)
        found.append(contrast.Case(place, is_bad, is_bad and place >= before, task, having))
    return found


def named(trials, seed=0, **scene):
    """Return the trait that each trial names first, or None."""
    draw, found = Random(seed), []
    while len(found) < trials:
        drawn = cases(draw, **scene)
        if any(case.is_alerted for case in drawn):
            result = contrast.find(drawn)
            is_named = result and result.how is not contrast.How.PERHAPS
            found.append(result.trait if is_named else None)
    return found
