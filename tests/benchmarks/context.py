"""How often the analysis of context blocks makes a false claim, and finds a true one."""

import argparse
import os
import time
from collections import Counter

import django


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    from dashboard.stats.context.blocks import analyse
    from tests.stats import slices

    def real(random):
        """As in real evaluations, most tasks are nearly always or nearly never solved."""
        return 0.8 * random.beta(0.5, 0.5)

    needed, anchors = ("vault", "needed"), ("prior", "anchoring")
    cases = {
        "Nothing": ({}, None),
        "Nothing, no grades": ({"graded": False}, None),
        "Nothing, 12 batches": ({"batches": 12}, None),
        "Nothing, rarely right": ({"ease": lambda _: 0.03}, None),
        "Nothing, 20 tasks repeat": ({"tasks": 20}, None),
        "Nothing, blocks go to hard tasks": ({"deal": slices.more_when_hard}, None),
        "Nothing, blocks go to the best": ({"deal": slices.mostly_the_best, "skill": 0.3}, None),
        "Nothing, 12 students": ({"students": 12, "blocks": 8, "batches": 40}, None),
        "20 points, tasks as in real sets": ({"worth": 0.2, "ease": real}, needed),
        "20 points, tasks from 10% to 70%": ({"worth": 0.2}, needed),
        "The same, with three blocks": ({"worth": 0.2, "blocks": 3}, needed),
        "20 points, every task at 40%": ({"worth": 0.2, "ease": lambda _: 0.4}, needed),
        "60 points, two blocks each": ({"worth": 0.6, "deal": slices.exactly_two}, needed),
        "Minus 20 points": (
            {"worth": -0.2, "ease": lambda r: 0.2 + real(r)},
            ("vault", "misleading"),
        ),
        "Four wrong answers in five copy": ({"pull": 0.8}, anchors),
        "The same, no grades": ({"pull": 0.8, "graded": False}, anchors),
    }
    print("| Planted | Found | A false claim |\n| --- | --- | --- |")
    for name, (settings, planted) in cases.items():
        counts = Counter()
        for seed in range(trials):
            sample = slices.as_sample(
                slices.simulate(seed, **settings), settings.get("graded", True)
            )
            claims = {(b.name, effect) for b in analyse(sample).blocks for effect in b.effects}
            counts.update(found=planted in claims, false=bool(claims - {planted}))
        found = f"{counts['found'] / trials:.1%}" if planted else ""
        print(f"| {name} | {found} | {counts['false'] / trials:.1%} |", flush=True)
    sample = slices.as_sample(slices.simulate(0, 10_000, worth=0.2, pull=0.5))
    start = time.process_time()
    analyse(sample)
    print(f"10,000 batches: {time.process_time() - start:.2f} s of CPU")


main()
