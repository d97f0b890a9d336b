"""A harness written for release 1.0. It prints what it sees, but for ids, times and rounding.

Run it as `python harness.py CHAT_URL`, with either release's library on the path.
"""

import asyncio
import json
import random
import sys
from dataclasses import asdict
from pathlib import Path

from diversity.chat import ChatModel, Student
from diversity.conductor import Task, run_tasks
from diversity.director import run_task
from diversity.isolated_reasoning import run_isolated_phases, run_isolated_phases_async
from diversity.vendi import vendi_score

VARYING = ("id", "timestamp", "latency_ms", "rerun_of", "batch_id")
ANSWERS = ["The answer is 5.", "5", "So it is 6", "<think>a</think> 5", "thé", "", None, "FILTERED"]


class Reported(list):
    report = list.append


def steady(value):
    if isinstance(value, float):
        return round(value, 9)
    if isinstance(value, dict):
        return {key: key in VARYING or steady(item) for key, item in value.items()}
    return list(map(steady, value)) if isinstance(value, list | tuple) else value


def call_model(student, prompt, seed):
    if seed == 7:
        raise TimeoutError("too slow")
    return random.Random(prompt).choice(ANSWERS)


def results(generator):
    students = [f"s{n % 5}" for n in range(generator.randrange(10))]
    blocks = {f"b{n}": generator.random() for n in range(generator.randrange(5))}
    drop_rate = generator.choice([0, 0.2, 0.5, 0.9, 1])
    arguments = ("Sum it.", students, blocks, call_model, None, drop_rate)
    reported = Reported()
    sinks = {"call_model": call_model, "reporter": reported, "decision_log": "log.jsonl"}
    yield asdict(run_isolated_phases(*arguments, max_concurrency=2))
    yield asdict(asyncio.run(run_isolated_phases_async(*arguments)))
    for isolated in (False, True):
        yield run_task("Sum it.", context_blocks=blocks, isolated_phases=isolated, **sinks)
    for mode in ("shared", "isolated", "auto"):
        task = Task("Sum it.", "maths", "easy", blocks, {"release": "v1"})
        (outcome,) = run_tasks([task], students=students, mode=mode, drop_rate=drop_rate, **sinks)
        yield outcome.records
    yield reported
    texts = ["".join(generator.choices("abé ", k=generator.randrange(30))) for _ in range(32)]
    yield vendi_score(texts[: generator.randrange(33)])


def main(url):
    generator = random.Random(0)
    seen = [result for _ in range(40) for result in results(generator)]
    seen += map(json.loads, Path("log.jsonl").read_bytes().splitlines())
    model = ChatModel(url, {"a": Student("m")})
    for text in ("<think>a</think>\n 5\n", "<reasoning>a</reasoning>\n5", "a</think>\n5"):
        answer = model("a", text, 0)
        seen.append([answer, type(answer).__name__])
    for result in seen:
        print(json.dumps(steady(result)))


if __name__ == "__main__":
    main(sys.argv[1])
