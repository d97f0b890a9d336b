"""The manual's trainer, on ranks that are threads, around stand-ins for TRL and Accelerate."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy
import pytest

from tests.library.test_docs import examples

RANKS = 4


@pytest.mark.parametrize("tp_size", [1, 2, 4])
def test_each_group_is_reported_once_with_its_own_rewards(monkeypatch, tp_size):
    own, barrier, shares = threading.local(), threading.Barrier(RANKS, timeout=10), {}

    def gather_object(items):
        shares[own.rank] = items
        barrier.wait()
        gathered = [item for rank in range(RANKS) for item in shares[rank]]
        barrier.wait()
        return gathered

    class GRPOTrainer:
        def _calculate_rewards(self, inputs, prompts, completions):
            return numpy.array(gather_object([[float(text)] for text in completions]))

    records = []
    stand_ins = {
        "trl": {"GRPOTrainer": GRPOTrainer},
        "accelerate.utils": {"gather_object": gather_object},
        "diversity.reporter": {"Reporter": lambda: SimpleNamespace(report=records.append)},
    }
    for name, members in stand_ins.items():
        monkeypatch.setitem(sys.modules, name, SimpleNamespace(**members))
    recipe = {}
    exec(next(block for block in examples("python", "training") if "from trl" in block), recipe)

    def step(rank):
        own.rank, trainer, group = rank, recipe["ReportingTrainer"](), rank // tp_size
        vars(trainer).update(
            accelerator=SimpleNamespace(
                process_index=rank,
                is_main_process=rank == 0,
                parallelism_config=SimpleNamespace(tp_size=tp_size) if tp_size > 1 else None,
            ),
            model=SimpleNamespace(training=True),
            args=SimpleNamespace(run_name="run"),
            state=SimpleNamespace(global_step=0),
            reward_weights=[1.0],
            num_generations=2,
        )
        trainer._calculate_rewards([], [f"task {group}"] * 2, [f"{group}", f"{group}.5"])

    with ThreadPoolExecutor(RANKS) as pool:
        list(pool.map(step, range(RANKS)))
    found = [(r["prompt"], [p["reward"] for p in r["phase_responses"]]) for r in records]
    assert found == [(f"task {n}", [n, n + 0.5]) for n in range(RANKS // tp_size)]
