"""Test banks, catR reference values, and a brute-force reference posterior."""

import json
from pathlib import Path

import numpy as np

CATR = json.loads(Path(__file__).with_name("catr.json").read_text())["banks"]


def generate_item_bank(count, model="rasch", seed=1):
    """Difficulties are N(0, 1.2); slopes log-normal(0.15, 0.3); guessing 0.05 to 0.25."""
    rng = np.random.default_rng(seed)
    b, a = rng.normal(0, 1.2, count).tolist(), rng.lognormal(0.15, 0.3, count).tolist()
    c = rng.uniform(0.05, 0.25, count).tolist()
    models = ["rasch", "2pl", "3pl", "4pl", "gpcm", "grm"] if model == "mixed" else [model]

    def build_parameters(index):
        item_model = models[index % len(models)]
        if item_model in ("gpcm", "grm"):
            steps = np.sort(b[index] + rng.normal(0, 0.8, rng.integers(2, 5)))
            return {"model": item_model, "a": a[index], "steps": steps.tolist()}
        names = {"rasch": "b", "2pl": "ab", "3pl": "abc", "4pl": "abcd"}[item_model]
        values = {"a": a[index], "b": b[index], "c": c[index], "d": 0.96}
        return {name: values[name] for name in names}

    return [{"id": f"q{index}", **build_parameters(index)} for index in range(count)]


def compute_log_likelihood(items, indices, scores, grid):
    probabilities = items[np.asarray(indices)][:, None].probabilities(grid)
    return np.log(np.maximum(probabilities[np.arange(len(scores)), :, scores], 1e-300)).sum(axis=0)


def dense_posterior(items, indices, scores, mean=0.0, sd=1.0, span=12.0, points=6001):
    grid = np.linspace(mean - span, mean + span, points)
    density = compute_log_likelihood(items, indices, scores, grid) - ((grid - mean) / sd) ** 2 / 2
    weights = np.exp(density - density.max())
    posterior_mean = np.average(grid, weights=weights)
    return posterior_mean, np.sqrt(np.average((grid - posterior_mean) ** 2, weights=weights))
