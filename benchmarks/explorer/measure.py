"""`make bench-explorer`: the experiment of Hosseini, Nili Ahmadabadi and Araabi (2009), and harder ones.

Usage: python -m benchmarks.explorer.measure [conditions] [troubles] [rewiring] [food].
"""

import sys
from itertools import product
from statistics import fmean

import matplotlib.pyplot as plt
import numpy as np

from animat_client.worlds.grid import EIGHT_MOVES, MOVES, Grid
from animat_client.worlds.robot import Robot
from benchmarks.explorer import foraging
from benchmarks.explorer.maps import generate, with_thin_walls
from benchmarks.explorer.trials import Troubled, examine, explorer, train, training_map
from benchmarks.reporting import DOCS, in_parallel, report

SEEDS, RECOGNITIONS, WINDOW = [1, 2, 3, 4, 5], 5000, 200
CONDITIONS = {
    "Plain": {"recognition": "plain"},
    "+ auxiliary concepts": {"recognition": "auxiliary"},
    "+ selection": {"recognition": "selection"},
    "+ links": {"recognition": "selection", "senses": True},
    "Fast": {},
    "Fast, carrying nothing": {"carry": False},
    "Fast + links": {"senses": True},
    "Fast, eight moves": {"moves": EIGHT_MOVES},
}
TROUBLES = {
    "5% wrong labels": {"wrong_labels": 0.05},
    "5% false bumps": {"false_bumps": 0.05},
    "Thin walls on 5% of edges": {"thin": True},
    "A new map before each recognition": {"changes": 1.0},
    "A new map before 5% of them": {"changes": 0.05},
    "1% unnoticed slips": {"slips": 0.01},
}


def in_condition(name: str, seed: int) -> dict:
    settings = CONDITIONS[name]
    animat = explorer(seed, **settings)
    body = {"senses": "senses" in settings, "moves": settings.get("moves", MOVES)}
    record = train(animat, Robot(training_map(), seed, **body), RECOGNITIONS)
    figures = {cost: record.mean(cost) for cost in ("probes", "moves", "study")}
    figures |= {"accuracy": record.accuracy(), "reward": 200 * record.accuracy(RECOGNITIONS) - 100}
    figures |= {"features": len(animat.learner.mind.memory.features), "links": record.links[-1]}
    # The same seed wires the sensors as in training.
    figures["places"], figures["routes"] = examine(
        animat, Robot(generate(seed), seed, **body), 500, 100 if name == "Fast" else 20
    )
    curves = [200 * np.array(record.right) - 100, [costs["probes"] for costs in record.costs], record.links]
    return figures | {"curves": np.reshape(curves, (3, -1, WINDOW)).mean(axis=2).round(3).tolist()}


def in_trouble(name: str, seed: int) -> dict:
    trouble, animat = dict(TROUBLES[name]), explorer(seed)
    grid = with_thin_walls(training_map(), seed) if trouble.pop("thin", False) else training_map()
    record, memory = train(animat, Troubled(grid, seed, **trouble), RECOGNITIONS), animat.learner.mind.memory
    figures = {"accuracy": record.accuracy(), "moves": record.mean("moves")}
    figures |= {"situations": len(memory.situations), "features": len(memory.features)}
    return figures | (
        {"routes": examine(animat, Troubled(Grid.named("unseen"), seed, **trouble), 1, 40)[1]}
        if "slips" in trouble
        else {}
    )


def rewired(seed: int) -> dict:
    animat, robot = explorer(seed, senses=True), Robot(training_map(), seed, senses=True)
    before = train(animat, robot, 2000).links[-1]
    robot.rewire()
    record = train(animat, robot, 3000)
    return {
        "before": before,
        "fewest": min(record.links),
        "after": record.links[-1],
        "errors": record.right.count(False),
    }


def _means(work, names) -> tuple[dict, dict]:
    runs = iter(in_parallel(work, product(names, SEEDS)))
    each = {name: [next(runs) for _ in SEEDS] for name in names}
    return {
        name: {key: np.mean([run[key] for run in own], axis=0) for key in own[0]}
        for name, own in each.items()
    }, each


def plot(means: dict) -> None:
    figure, panels = plt.subplots(1, 3, figsize=(13, 3.8), layout="constrained")
    titles = "Figure 5a: reward of a guess", "Figure 5b: probes per recognition", "Figure 6: links"
    for (number, name), (curve, (panel, title)) in product(
        enumerate(list(means)[:7]), enumerate(zip(panels, titles, strict=True))
    ):
        panel.set(title=title, xlabel="recognitions")
        if means[name]["curves"][curve].any():
            panel.plot(
                range(WINDOW, RECOGNITIONS + 1, WINDOW),
                means[name]["curves"][curve],
                f"C{number}",
                label=name,
            )
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.savefig(DOCS / "explorer.png", dpi=100)


def conditions() -> None:
    means, each = _means(in_condition, CONDITIONS)
    formats = {
        "probes": ".2f",
        "moves": ".2f",
        "study": ".2f",
        "reward": ".1f",
        "accuracy": ".1%",
        "features": ".1f",
        "links": ".1f",
        "places": ".1%",
        "routes": ".1%",
    }
    rows = [[name, *(format(own[key], how) for key, how in formats.items())] for name, own in means.items()]
    report("explorer", ["Condition", *map(str.capitalize, formats)], rows, each)
    plot(means)


def troubles() -> None:
    means, each = _means(in_trouble, TROUBLES)
    rows = [
        [
            name,
            f"{own['accuracy']:.1%}",
            f"{own['moves']:.1f}",
            f"{own['situations']:.0f}",
            f"{own['features']:.0f}",
            f"{own['routes']:.0%}" if "routes" in own else "",
        ]
        for name, own in means.items()
    ]
    report(
        "explorer-troubles", ["Trouble", "Accuracy", "Moves", "Situations", "Features", "Routes"], rows, each
    )


def rewiring() -> None:
    runs = in_parallel(rewired, product(SEEDS))
    header = [
        "Links before",
        "Fewest after rewiring",
        "Links 3,000 recognitions later",
        "Wrong guesses in those",
    ]
    report("explorer-rewired", header, [[f"{fmean(run[key] for run in runs):.1f}" for key in runs[0]]], runs)


def food() -> None:
    kinds = {
        "forager": "Forager, links on",
        "blind": "Forest with no sensors",
        "sensors": "Forest with the ten sensors",
    }
    meals = np.reshape(in_parallel(foraging.meals, product(kinds, SEEDS)), (len(kinds), -1))
    rows = [
        [name, f"{own.mean():.1f}", " ".join(f"{seed:.1f}" for seed in own)]
        for name, own in zip(kinds.values(), meals, strict=True)
    ]
    report("explorer-foraging", ["Animat", "Meals per 1,000 ticks", "Each seed"], rows, meals.tolist())


if __name__ == "__main__":
    for part in conditions, troubles, rewiring, food:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
