"""How often an alert's cause is named, and how often a harmless difference is.

python -m tests.benchmarks.causes [TRIALS]
"""

import os
import sys

import django

SCENES = {
    "3% to 80%, after 600 batches": {},
    "3% to 80%, after 100 batches": {"before": 100},
    "3% to 80% in a third of 120 batches": {"share": 1 / 3, "during": 120},
    "10% to 40%, after 600 batches": {"rates": (0.1, 0.4), "during": 100},
    "The first collapse, after 200 batches": {"rates": (0, 1), "before": 200, "during": 1},
}


def main(trials=100):
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.stats.causes.simulation import CAUSES, named

    for title, scene in SCENES.items():
        print(title)
        for seed, (cause, (_, trait)) in enumerate(CAUSES.items()):
            found = named(trials, seed, cause=cause, **scene)
            right, wrong = found.count(trait), trials - found.count(trait) - found.count(None)
            print(f"  {cause}: named first in {right} of {trials}, another in {wrong}")
        found = named(5 * trials, len(CAUSES), **scene)
        print(f"  none planted: one named in {len(found) - found.count(None)} of {len(found)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
