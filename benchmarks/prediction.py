"""ANFIS and the text measure against their peers, on real and made-up tables.

Name parts to run only those: `python -m benchmarks.prediction clear kvl --encoder NAME`.
"""

import argparse
import csv
import gzip
import math
import time

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from steelyard.app.predictors.encoders import load_encoder
from steelyard.prediction import (
    AnfisSettings,
    Options,
    TextMeasure,
    extract_text_features,
    fit_anfis,
    text_variables,
    train,
)
from steelyard.prediction.folds import iterate_fold_splits
from tests.datasets import DATASETS
from tests.prediction.samples import (
    build_column_table,
    build_mackey_glass_data,
    compute_rmse,
    generate_friedman_data,
    get_predicted_means,
)

SEVEN_FEATURES = [
    "word count",
    "prepositional phrases",
    "modal verbs",
    "propositional density",
    "sentence length",
    "word frequency",
    "word length",
]


class Remembering:
    """Encodes each text once, however many folds it is in."""

    def __init__(self, encoder):
        self.encoder, self.vectors = encoder, {}
        self.name, self.fingerprint = encoder.name, encoder.fingerprint

    def encode(self, texts):
        new = [text for text in texts if text not in self.vectors]
        self.vectors.update(zip(new, self.encoder.encode(new), strict=True))
        return np.array([self.vectors[text] for text in texts])


def read(name):
    opener = gzip.open if name.endswith(".gz") else open
    with opener(DATASETS / "difficulty" / name, "rt", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def passages():
    rows = read("clear_passages.csv.gz")
    return [{"text": row["text"], "b": -float(row["bt_easiness"])} for row in rows]


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def ridge():
    return make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 3, 20)))


def forest():
    return RandomForestRegressor(200, min_samples_leaf=5, max_features=0.33, random_state=0)


def report(label, predictions, observed):
    centres, sds = get_predicted_means(predictions), np.array([p["sd"] for p in predictions])
    print(
        f"{label}: RMSE {compute_rmse(centres, observed):.3f} (the mean's {np.std(observed):.3f}), "
        f"r {np.corrcoef(centres, observed)[0, 1]:.3f}, "
        f"90% intervals cover {np.mean(np.abs(centres - observed) < 1.645 * sds):.1%}"
    )


def five_folds(groups):
    return list(
        iterate_fold_splits(np.unique(groups, return_inverse=True)[1], 5, np.random.default_rng(1))
    )


def held_out(label, rows, folds, encoder=None):
    """The whole of training, the SD included, sees nothing of the rows it is judged on."""
    predictions, observed = [], []
    for learn, held in folds:
        predictor = train([rows[at] for at in learn], "b", encoder=encoder)
        predictions += predictor.predict([rows[at] for at in held], encoder)
        observed += [rows[at]["b"] for at in held]
    report(label, predictions, observed)


def chaos(_):
    x, y = build_mackey_glass_data(np.array([float(row["x"]) for row in read("mackey_glass.csv")]))

    def show(label, fit):
        runs = [timed(fit, seed) for seed in range(1 if "toolbox" in label else 9)]
        errors = [
            compute_rmse(np.ravel(m.predict(x[500:])), y[500:]) / y[500:].std() for m, _ in runs
        ]
        seconds = np.median([seconds for _, seconds in runs])
        print(f"{label}: NDEI {np.median(errors):.4f} (worst {max(errors):.4f}), {seconds:.3f} s")
        return seconds

    def ours(settings):
        return lambda seed: fit_anfis(x[:500], y[:500], np.random.default_rng(seed), settings)

    seconds = show("Mackey-Glass, 16 rules, 8 steps", ours(AnfisSettings(rules=16, steps=8)))
    show("Mackey-Glass, 16 rules", ours(AnfisSettings(rules=16)))
    show("Mackey-Glass, 16 bell rules on a grid", ours(AnfisSettings("bell", grid=2, steps=30)))
    show("Mackey-Glass, no settings", ours(AnfisSettings()))
    from anfis_toolbox import ANFISRegressor

    for epochs in (100, 500):
        peer = ANFISRegressor(n_mfs=2, mf_type="bell", epochs=epochs, random_state=0)
        label = f"anfis-toolbox, 16 rules, {epochs} epochs"
        ratio = show(label, lambda _, peer=peer: peer.fit(x[:500], y[:500])) / seconds
        print(f"  {ratio:.0f} times as long as 8 steps")


def curved(_):
    for count, draws in ((1000, 10), (50_000, 1)):
        results = []
        for seed in range(draws):
            x, y = generate_friedman_data(count + 2000, np.random.default_rng(seed))
            predictor, seconds = timed(train, build_column_table(x[:count], y[:count]), "y")
            line = ridge().fit(x[:count], y[:count]).predict(x[count:])
            ours = get_predicted_means(predictor.predict(build_column_table(x[count:])))
            results.append([compute_rmse(ours, y[count:]), compute_rmse(line, y[count:]), seconds])
        print(
            f"Friedman 1, {count:,} rows: RMSE %.3f, ridge %.3f, %.2f s" % (*np.mean(results, 0),)
        )


def forty(_):
    rows = passages()
    x = np.array(
        [[f[n] for n in SEVEN_FEATURES] for f in (extract_text_features(r["text"]) for r in rows)]
    )
    y, errors, predictions, observed = np.array([row["b"] for row in rows]), [], [], []
    for seed in range(100):
        learn, held = np.split(np.random.default_rng(seed).permutation(len(y))[:640], [40])
        ours = train(build_column_table(x[learn], y[learn]), "y").predict(
            build_column_table(x[held])
        )
        line = ridge().fit(x[learn], y[learn]).predict(x[held])
        errors.append(
            [compute_rmse(get_predicted_means(ours), y[held]), compute_rmse(line, y[held])]
        )
        predictions += ours
        observed += y[held].tolist()
    print(
        "40 CLEAR passages, 100 draws: mean RMSE {:.3f}, ridge {:.3f}".format(*np.mean(errors, 0))
    )
    report("  pooled", predictions, observed)


def same_features(_):
    rows = passages()
    x = np.nan_to_num([list(extract_text_features(row["text"]).values()) for row in rows])
    y, folds = np.array([row["b"] for row in rows]), five_folds([row["text"] for row in rows])
    table = [
        dict(zip(build_column_table(x), row, strict=True)) | {"b": b}
        for row, b in zip(x, y, strict=True)
    ]
    held_out(f"CLEAR, {x.shape[1]} features and no word score", table, folds)
    for peer in (ridge, forest):
        predicted = np.empty(len(y))
        for learn, held in folds:
            predicted[held] = peer().fit(x[learn], y[learn]).predict(x[held])
        print(f"  {peer.__name__}: RMSE {compute_rmse(predicted, y):.3f}")


def clear(encoder):
    rows = passages()
    held_out("CLEAR, 5-fold", rows, five_folds([row["text"] for row in rows]), encoder)


def kvl(encoder):
    rows = [row | {"b": -float(row["GLMM_score"])} for row in read("kvl_vocabulary.csv.gz")]
    learn, test = ([row for row in rows if row["split"] == part] for part in ("train", "test"))
    predictor = train(learn, "b", Options(ignore=["GLMM_score"]), encoder=encoder)
    report("KVL Spanish, test split", predictor.predict(test, encoder), [row["b"] for row in test])


def naep(encoder):
    kept = ["item_id", "subject", "grade", "stem", "key", *(f"option_{o}" for o in "abcd")]
    rows = [
        {name: row[name] for name in kept} | {"b": math.log(1 / float(row["p_correct"]) - 1)}
        for row in read("naep_questions.csv")
    ]
    folds = five_folds([row["item_id"] for row in rows])
    held_out("NAEP, logit of p, grouped 5-fold", rows, folds, encoder)
    plain = [{name: row[name] for name in ("item_id", "subject", "grade", "b")} for row in rows]
    held_out("  grade and subject alone", plain, folds)


def measure(_):
    levelled, rows = read("onestop_english.csv.gz"), passages()
    variables = [text_variables(row["text"]) for row in levelled]
    print(
        "On OneStopEnglish:", TextMeasure.fitted(variables, [int(r["level"]) - 2 for r in levelled])
    )
    features, seconds = timed(lambda: [extract_text_features(row["text"]) for row in rows])
    print(f"Text features: {sum(f['word count'] for f in features) / seconds:,.0f} words a second")
    ours = [TextMeasure().difficulty(row["text"]) for row in rows]
    r = np.corrcoef(ours, [row["b"] for row in rows])[0, 1]
    print(f"The default measure with CLEAR's teachers: r {r:.3f}")


PARTS = {f.__name__: f for f in (measure, chaos, curved, forty, same_features, clear, kvl, naep)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--encoder", help="a hub model or a folder, for clear, kvl and naep")
    arguments = parser.parse_args()
    if not (DATASETS / "difficulty").is_dir():
        raise SystemExit(f"The difficulty data are not under STEELYARD_DATASETS ({DATASETS}).")
    encoder = arguments.encoder and Remembering(load_encoder(arguments.encoder))
    with threadpool_limits(1):
        for part in arguments.parts or PARTS:
            PARTS[part](encoder)


if __name__ == "__main__":
    main()
