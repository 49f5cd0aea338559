"""The search behind the settings in lessons/workshop/finale.py: `python -m benchmarks.finale clock`.

All three networks get the same grid. It is scored on seeds that the finale does not use, and for the
digits on a quarter of the training images.
"""

import argparse
import runpy
from itertools import product

import numpy as np

from minigrad.course.answers import engine_from
from minigrad.course.copies import COURSE, STEPS, solution_of

GRIDS = {  # learning rates, and the share of each weight that a step at the full rate takes away
    "clock": ([1.5, 2.5, 4, 6, 9], [0.015, 0.03, 0.06, 0.12]),
    "digits": ([0.1, 0.2, 0.4], [0, 0.001, 0.004, 0.016]),
}
SEEDS = [100, 101]


def held_out(task):
    held = np.arange(len(task.inputs)) % 4 == 0
    return type(task)(
        task.inputs[~held], task.labels[~held], task.inputs[held], task.labels[held], task.batch_size
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=GRIDS)
    name = parser.parse_args().task
    engine_from({step: solution_of(step) for step in STEPS})
    finale = runpy.run_path(str(COURSE / "workshop" / "finale.py"))
    tasks = {seed: finale[name](seed) if name == "clock" else held_out(finale[name](seed)) for seed in SEEDS}
    for network in finale["COLOURS"]:
        scores = {}
        for settings in product(*GRIDS[name]):
            with np.errstate(all="ignore"):  # the highest rates diverge
                runs = [finale["train"](network, task, seed, *settings) for seed, task in tasks.items()]
            scores[settings] = np.mean([errors[-1] for _, errors in runs])
            print(f"{network}, rate and decay {settings}: {scores[settings]:.1f}%", flush=True)
        print(f"{network}: the best is {min(scores, key=scores.get)}")


if __name__ == "__main__":
    main()
