"""Synthetic tables and model-written texts, shared by the prediction tests."""

import numpy as np

EASY = "The cat sat on the mat. It was a good day. We went to the park to play."
HARD = (
    "Notwithstanding considerable methodological heterogeneity, the epidemiological literature "
    "corroborates the hypothesis that chronic inflammation precipitates neurodegenerative disease."
)
SPANISH = "El perro corre por el parque y los niños juegan con la pelota todos los días."

_COMMON_NOUNS = "dog house water friend school garden table mother street game".split()  # noqa: SIM905
_RARE_NOUNS = "isotope tariff glacier syntax enzyme tribunal quorum lattice edict nebula".split()  # noqa: SIM905


def generate_passage(difficulty, rng):
    """Return a text whose sentence length and noun rarity increase with `difficulty` (0 to 1)."""

    def sample_noun():
        return rng.choice(_RARE_NOUNS if rng.random() < difficulty else _COMMON_NOUNS)

    def generate_sentence():
        phrases = "".join(f" near the {sample_noun()}" for _ in range(rng.binomial(5, difficulty)))
        return f"The {sample_noun()} was with the {sample_noun()}{phrases}."

    return " ".join(generate_sentence() for _ in range(6))


def generate_passage_rows(row_count, seed=0):
    rng = np.random.default_rng(seed)
    return [
        {
            "text": generate_passage(difficulty, rng),
            "b": float(4 * difficulty - 2 + rng.normal(0, 0.2)),
        }
        for difficulty in rng.random(row_count)
    ]


def generate_item_rows(row_count, seed=0):
    """b is 0.02 (words - 100), plus 1 for the format `gap`, plus noise of SD 0.3."""
    rng = np.random.default_rng(seed)
    rows = []
    for index in range(row_count):
        word_count, item_format = (
            int(rng.integers(40, 160)),
            str(rng.choice(["choice", "gap", "match"])),
        )
        b = 0.02 * (word_count - 100) + (item_format == "gap") + rng.normal(0, 0.3)
        rows.append(
            {
                "id": f"q{index}",
                "words": word_count,
                "format": item_format,
                "noise": rng.random(),
                "b": float(b),
            }
        )
    return rows


def generate_friedman_data(row_count, rng, noise=1.0):
    x = rng.random((row_count, 10))
    nonlinear_terms = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2
    return x, nonlinear_terms + 10 * x[:, 3] + 5 * x[:, 4] + rng.normal(0, noise, row_count)


def build_column_table(x, y=None):
    table = {f"x{index}": column for index, column in enumerate(x.T)}
    return table if y is None else table | {"y": y}


def compute_rmse(predicted, observed):
    return float(np.sqrt(np.mean((np.asarray(predicted) - observed) ** 2)))


def get_predicted_means(predictions):
    return np.array([prediction["mean"] for prediction in predictions])


def build_mackey_glass_data(series):
    """x(t + 6) from x(t - 18), x(t - 12), x(t - 6) and x(t), for t from 118 to 1117."""
    t = np.arange(118, 1118)
    return np.column_stack([series[t - lag] for lag in (18, 12, 6, 0)]), series[t + 6]
