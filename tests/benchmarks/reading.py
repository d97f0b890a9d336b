"""Measure the batch page, its formatting and its differences, in processor time."""

import random
import tempfile
import time

from dashboard.pages.answer_display.diffs import diff
from dashboard.pages.answer_display.passages import Passage
from dashboard.pages.answer_display.time_budget import TimeBudget
from tests.benchmarks.measuring import processor_seconds
from tests.support.browser import chromium, sign_in
from tests.support.server import Server

LENGTH = 200_000
HOSTILE_UNITS = [
    *("[", "{", "$", "$a ", "\\[", "\\(x\\)", "\\boxed{", "\\begin{align}", "*a ", "**a*", "`a``"),
    *(
        "|-|\n",
        "- ",
        "- a\n",
        "> a\n",
        "```c\n/*\n",
        '```js\n"\\\n',
        "```html\n<a\n",
        "$x^{x^{x}}$ ",
    ),
]


def prose(seed, length=LENGTH):
    choose = random.Random(seed)
    return " ".join(f"w{choose.randrange(5_000)}" for _ in range(length // 5))[:length]


def chinese(seed):
    choose = random.Random(seed)
    return "".join(chr(0x4E00 + choose.randrange(3_000)) for _ in range(LENGTH // 3))


def cpu(action, *arguments):
    started = time.process_time()
    action(*arguments)
    return time.process_time() - started


def show_differences():
    text, lines = prose(0), "x = x + 1\n" * (LENGTH // 10)
    pairs = {
        "changed at both ends": (f"a {text} b", f"c {text} d"),
        "shifted": (f"{text} a", f"{prose(1, 20_000)} {text} b"),
        "repeated lines": (f"a\n{lines}b", f"c\n{lines}d"),
        "unrelated": (text, prose(1)),
        "unrelated Chinese": (chinese(0), chinese(1)),
    }
    for name, pair in pairs.items():
        print(f"Differences of two 200 kB answers, {name}: {cpu(diff, *pair):.2f} s")


def show_formatting():
    def render(unit):
        return Passage(unit * (LENGTH // len(unit)) + "\nend", "", TimeBudget(), None).start

    times = sorted((round(cpu(render, unit), 2), unit) for unit in HOSTILE_UNITS)
    print(f"The slowest of {len(times)} hostile texts of 200 kB, in seconds: {times[-3:]}")


def show_page():
    # 120 kB is as much as a request holds for each of 256 answers.
    working = prose(0, 120_000)
    texts = [f"{working}\nThe answer is {number}." for number in range(256)]
    with tempfile.TemporaryDirectory() as folder, Server(folder, "--no-worker") as server:
        url = server.api("batches", {"phase_responses": texts})["results"][0]["url"]
        with chromium() as browser:
            page = browser.new_page()
            sign_in(page, server.url, server.password)
            page.goto(url)
            height = page.evaluate("document.documentElement.scrollHeight")
            before = processor_seconds(server)
            size = len(page.request.get(url).body())
            spent = processor_seconds(server) - before
    print(f"256 different answers of 120 kB: {size / 1e3:.0f} kB, {height:,} px, {spent:.2f} s")


if __name__ == "__main__":
    show_differences()
    show_formatting()
    show_page()
