"""How soon alerts arrive, what the rules cost, and how well those that learn do.

python -m tests.benchmarks.alerts [latency] [noise] [cost] [baseline] [changes]
"""

import json
import os
import random
import sys
import tempfile
import threading
import time
from statistics import median, quantiles

import django

from tests.alerts.receivers import Receiver
from tests.support.records import collapsed, diverse
from tests.support.server import Server, eventually

SENDERS = 4
RECORDS_A_REQUEST = 100
DOMAINS = 10


def delays(server, receiver, label, count):
    """Return the seconds from each collapsed record's 200 to its webhook."""
    acknowledged, pause = {}, random.Random(1).uniform
    for n in range(count):
        server.api("batches", collapsed(domain=f"{label}-{n}"))
        acknowledged[f"{label}-{n}"] = time.monotonic()
        time.sleep(pause(0.1, 0.5))

    def arrivals():
        return {r.json["data"]["domain"]: r.at for r in list(receiver.requests)}

    eventually(lambda: acknowledged.keys() <= arrivals().keys(), 120, "every webhook")
    arrived = arrivals()
    return [arrived[domain] - at for domain, at in acknowledged.items()]


def report(label, seconds):
    p95 = quantiles(seconds, n=20, method="inclusive")[-1]
    print(f"{label}: median {median(seconds):.2f} s, p95 {p95:.2f} s, of {len(seconds)} alerts")


def latency():
    body = json.dumps([diverse(domain=f"d{n % DOMAINS}") for n in range(RECORDS_A_REQUEST)])
    stopping, stored = threading.Event(), []

    def flood():
        while not stopping.is_set():
            stored.append(server.api("batches", body)["created"])

    with (
        tempfile.TemporaryDirectory() as folder,
        Receiver() as receiver,
        Server(folder, DIVERSITY_WEBHOOK_ALLOW="127.0.0.1") as server,
    ):
        server.manage("add_channel", "webhook", receiver.url)
        report("Record to webhook, idle", delays(server, receiver, "idle", 60))
        senders = [threading.Thread(target=flood) for _ in range(SENDERS)]
        start = time.monotonic()
        for sender in senders:
            sender.start()
        try:
            report("Record to webhook, ingest flat out", delays(server, receiver, "busy", 40))
        finally:
            stopping.set()
            for sender in senders:
                sender.join()
        print(f"  while storing {sum(stored) / (time.monotonic() - start):,.0f} batches a second")
    with (
        tempfile.TemporaryDirectory() as folder,
        Receiver() as receiver,
        Server(folder, "--no-worker", DIVERSITY_WEBHOOK_ALLOW="127.0.0.1") as server,
    ):
        server.manage("add_channel", "webhook", receiver.url)
        with server.spawn("worker") as worker:
            try:
                eventually(lambda: "The worker is running" in server.log, 90)
                seconds = delays(server, receiver, "apart", 60)
            finally:
                worker.terminate()
        report("Record to webhook, idle, the worker in a process of its own", seconds)


def noise():
    """A domain in which a tenth collapses with a real alert beside it, then thirty at once."""

    def arrival(receiver, text):
        return next((r.at for r in list(receiver.requests) if text.encode() in r.body), None)

    draw = random.Random(1).random
    records = [(collapsed if draw() < 0.1 else diverse)(domain="noisy") for _ in range(2_000)]
    with (
        tempfile.TemporaryDirectory() as folder,
        Receiver() as webhook,
        Receiver() as chat,
        Server(folder, DIVERSITY_WEBHOOK_ALLOW="127.0.0.1") as server,
    ):
        server.manage("add_channel", "webhook", webhook.url)
        server.manage("add_channel", "slack", chat.url)
        for start in range(0, len(records), RECORDS_A_REQUEST):
            server.api("batches", records[start : start + RECORDS_A_REQUEST])
            if start == RECORDS_A_REQUEST:
                server.api("batches", collapsed(domain="the-real-one"))
                stored_at = time.monotonic()
        for name, receiver in (("webhook", webhook), ("chat", chat)):
            arrived = eventually(lambda r=receiver: arrival(r, "the-real-one"), 60)
            print(
                f"A real alert beside the noise reached the {name} in {arrived - stored_at:.2f} s"
            )
        eventually(lambda: arrival(chat, "recurring"), 60)
        time.sleep(4)
        alerts = len(server.api("alerts?domain=noisy")["results"])
        messages = sum(b"noisy" in request.body for request in chat.requests)
        print(f"The noisy domain: {alerts} alerts, and {messages} chat messages until it is quiet")

        before = len(chat.requests)
        server.api("batches", [collapsed(domain=f"many-{n}") for n in range(30)])
        eventually(lambda: all(arrival(chat, f"many-{n}:") for n in range(30)), 60)
        print(f"Thirty domains at once: {len(chat.requests) - before} chat messages")


def cost(batches=30_000):
    from django.utils import timezone

    from dashboard.alerts import engine, preview, rules
    from dashboard.alerts.conditions import CONDITIONS
    from dashboard.batches import drafts, store
    from dashboard.ingest import shapes
    from dashboard.runtime import database
    from dashboard.runtime.commands import project_to_write

    def fill():
        for _ in range(batches // 3_000):
            records = []
            for n in range(3_000):
                score = 1.0 if draw.random() < 0.01 else draw.uniform(3, 4)
                record = {"vendi_score": score, "students": [*"abcd"], "domain": f"{n % DOMAINS}"}
                records.append(drafts.draft(project, shapes.read(record), timezone.now()))
            store.save(project, records)

    def timed(label, work, *arguments):
        start = time.process_time()
        work(*arguments)
        print(f"{label}: {(time.process_time() - start) / batches * 1e6:.0f} µs of CPU a batch")

    database.prepare()
    project, draw = project_to_write("benchmark"), random.Random(1)
    fill()
    timed("The default rules", engine.evaluate, project)
    timed("A preview", preview.run, project, CONDITIONS["count"](), "", timezone.now())
    for kind in CONDITIONS.keys() - rules.DEFAULT_KINDS:
        rules.save(rules.new(project, kind), "benchmark")
    fill()
    timed("One rule of each kind", engine.evaluate, project)


def baseline(runs=50, length=10_000, falls=1_000):
    from tests.alerts.traffic import USUAL, batches_to_catch, openings

    for spread in (0.06, 0.12):
        false = sum(len(openings([USUAL] * length, spread, seed)) for seed in range(runs))
        waits = [batches_to_catch(spread, runs + seed) or 101 for seed in range(falls)]
        print(
            f"Baseline, spread {spread}: {false} false alerts in {runs * length:,} steady batches; "
            f"{sum(wait <= 30 for wait in waits)} of {falls} falls of 20% caught within 30 "
            f"batches, median {median(waits):g}, slowest {max(waits)}"
        )


def changes(trials=1_000):
    """A month of steady traffic under the three default rules, and a rate that triples."""
    from dashboard.alerts.conditions.count import Count
    from tests.alerts.traffic import KINDS, alerts_at, batches_to_tell

    seeds = iter(range(10**9))
    for a_day, months in ((50, 200), (500, 40), (5_000, 12)):
        for rate in (0.01, 0.1, 0.3):
            further = 0
            for kind in [*KINDS] * months:
                fired = alerts_at(kind(), [rate] * 30 * a_day, next(seeds))
                further += len(fired) - bool(fired and kind().without_learning)
            print(f"{a_day:,} a day at {rate:.0%}: {further / months:.2f} further alerts a month")
    for steady in (300, 1_000, 5_000, 30_000):
        kinds = ([*KINDS] * trials)[: min(trials, 3_000_000 // steady)]
        waits = [batches_to_tell(kind(), next(seeds), steady) or 301 for kind in kinds]
        told = sum(wait <= 150 for wait in waits) / trials
        print(f"Tripled after {steady:,}: {told:.1%} told within 150, median {median(waits):g}")
    for steady in (1_000, 10_000):
        rates = [0.01] * steady + [0.03] * 3_000
        fired = [alerts_at(Count(), rates, next(seeds)) for _ in range(trials // 10)]
        waits = [next((n - steady for n in each if n > steady), 3_001) for each in fired]
        told = sum(wait <= 3_000 for wait in waits) / len(waits)
        print(f"1% to 3% after {steady:,}: {told:.0%} told within 3,000, median {median(waits):g}")


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    parts = {part.__name__: part for part in (latency, noise, cost, baseline, changes)}
    for name in sys.argv[1:] or parts:
        parts[name]()
