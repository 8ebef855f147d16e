import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steelyard.errors import InvalidInput
from steelyard.prediction import AnfisSettings, Options, Predictor, train
from steelyard.prediction.folds import iterate_fold_splits
from steelyard.prediction.metrics import Levels, compute_fit_indices
from steelyard.prediction.models.baselines import Tree
from tests.prediction.samples import (
    SPANISH,
    build_column_table,
    compute_rmse,
    generate_item_rows,
    generate_passage_rows,
    get_predicted_means,
)

TYPICAL_ROW = {"words": 100, "format": "choice", "noise": 0.5}


def make_rng(seed=0):
    return np.random.default_rng(seed)


def round_trip_predictor(predictor):
    return Predictor.from_data(json.loads(json.dumps(predictor.to_data(), allow_nan=False)))


@pytest.fixture(scope="module")
def predictor():
    return train(generate_item_rows(400), "b")


def test_fit_indices_match_expected_values():
    indices = compute_fit_indices(np.array([1.0, 2, 3, 4]), np.array([2.0, 3, 4, 5]))
    assert indices == pytest.approx({"efficiency": 0.2, "r": 1, "r2": 1, "rmse": 1, "mae": 1})


def test_evidence_compares_all_model_types(predictor):
    evidence = predictor.evidence
    assert list(evidence["models"]) == ["anfis", "linear", "cart", "perceptron", "mean"]
    assert evidence["beats_mean"]
    assert evidence["rmse"] == pytest.approx(0.3, abs=0.03)
    assert evidence["models"]["mean"]["efficiency"] < 0
    assert evidence["columns"] == {"words": "number", "format": "category", "noise": "number"}
    assert list(evidence["importance"]) == ["words", "format", "noise"]


def test_prediction_intervals_have_nominal_coverage(predictor):
    new_rows = generate_item_rows(3000, seed=1)
    is_covered = [
        abs(p["mean"] - row["b"]) < 1.645 * p["sd"]
        for p, row in zip(predictor.predict(new_rows), new_rows, strict=True)
    ]
    assert 0.87 < np.mean(is_covered) < 0.93


def test_sd_models_heteroscedastic_noise():
    x = make_rng().random((1500, 2))
    y = 3 * x[:, 0] + make_rng(1).normal(0, 0.2 + x[:, 1])
    low_noise, high_noise = train(build_column_table(x, y), "y").predict(
        {"x0": [0.5, 0.5], "x1": [0.1, 0.9]}
    )
    assert (low_noise["sd"], high_noise["sd"]) == pytest.approx((0.3, 1.1), rel=0.2)


def test_reasons_report_largest_feature_effect(predictor):
    long_item, gap_item = predictor.predict(
        [TYPICAL_ROW | {"words": 150}, TYPICAL_ROW | {"format": "GAP "}]
    )
    assert long_item["reasons"][0] == {"feature": "words", "effect": pytest.approx(1, abs=0.15)}
    assert gap_item["reasons"][0] == {"feature": "format", "effect": pytest.approx(2 / 3, abs=0.1)}


def test_rules_use_linguistic_terms_and_feature_units(predictor):
    rules = predictor.evidence["rules"]
    assert "words is low" in rules[0]["text"]
    assert "words is high" in rules[-1]["text"]
    assert all(text.startswith("IF ") and " THEN b is about " in text for text in predictor.rules())
    assert rules[0]["slopes"]["words"] == pytest.approx(0.02, abs=0.003)
    assert sum(rule["share"] for rule in rules) == pytest.approx(1)


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({"words": 1e9}, "out_of_range"),
        ({"format": "essay"}, "unseen_category"),
        ({"words": None}, "missing"),
        ({"format": None}, "missing"),
    ],
)
def test_out_of_distribution_input_is_flagged_and_increases_sd(predictor, change, kind):
    baseline, flagged = predictor.predict([TYPICAL_ROW, TYPICAL_ROW | change])
    assert (baseline["flags"], baseline["extrapolated"]) == ([], False)
    assert [(flag["kind"], flag["feature"]) for flag in flagged["flags"]] == [(kind, *change)]
    assert flagged["extrapolated"] == (kind != "missing")
    assert flagged["sd"] > 1.5 * baseline["sd"]
    assert abs(flagged["mean"]) < 3


def test_noise_does_not_beat_the_mean():
    x, y = make_rng().normal(size=(120, 5)), make_rng(1).normal(0, 2, 120)
    trained = train(build_column_table(x, y), "y")
    (prediction,) = trained.predict(build_column_table(x[:1]))
    assert "does not beat the mean" in trained.evidence["summary"]
    assert [flag["kind"] for flag in prediction["flags"]] == ["no_better_than_mean"]
    assert prediction["sd"] == pytest.approx(y.std(), rel=0.05)


@pytest.mark.parametrize("model", ["anfis", "linear", "cart", "perceptron", "mean"])
def test_every_model_type_round_trips_through_json(model):
    trained, new_rows = (
        train(generate_item_rows(150), "b", Options(model=model)),
        generate_item_rows(200, seed=1),
    )
    assert round_trip_predictor(trained).predict(new_rows) == trained.predict(new_rows)
    error = compute_rmse(
        get_predicted_means(trained.predict(new_rows)), [row["b"] for row in new_rows]
    )
    assert error == pytest.approx(trained.evidence["models"][model]["rmse"], rel=0.25)


def test_tree_splits_at_expected_threshold():
    x = np.linspace(-1, 1, 200)[:, None]
    tree = Tree.fit(x, np.where(x[:, 0] > 0.3, 5.0, 1.0))
    assert tree.predict(np.array([[-2.0], [0.28], [0.32]])) == pytest.approx([1, 1, 5])


@pytest.mark.parametrize("grid", [None, 2])
def test_degenerate_features_give_finite_model(grid):
    x = make_rng().normal(size=(14, 3))
    table = build_column_table(x, x[:, 0]) | {
        "constant": [1] * 14,
        "duplicate": x[:, 0],
        "big": 1e6 + x[:, 1] / 1e3,
    }
    trained = round_trip_predictor(train(table, "y", Options(anfis=AnfisSettings(grid=grid))))
    assert compute_rmse(get_predicted_means(trained.predict(table)), x[:, 0]) < 0.2
    assert "constant" not in trained.columns


def test_training_supports_more_features_than_rows():
    x = make_rng().normal(size=(220, 60)) + 2 * make_rng(1).normal(size=(220, 1))
    y = x.mean(axis=1) + make_rng(2).normal(0, 0.5, 220)
    trained = train(build_column_table(x[:20], y[:20]), "y")
    assert (
        compute_rmse(get_predicted_means(trained.predict(build_column_table(x[20:]))), y[20:]) < 0.9
    )


def test_feature_scaling_is_robust_to_one_outlier():
    rows = generate_item_rows(200)
    rows[3]["words"] = 1e7
    (prediction,) = train(rows, "b").predict([TYPICAL_ROW | {"words": 150}])
    assert prediction["mean"] == pytest.approx(1, abs=0.35)


def test_skewed_feature_gets_log_input():
    counts = np.exp(make_rng().normal(3, 2, 80))
    table = {"frequency": counts, "b": -np.log(counts) + make_rng(1).normal(0, 0.3, 80)}
    assert train(table, "b").evidence["rmse"] < 0.45


def test_missing_indicator_is_predictive():
    rows = generate_item_rows(200)
    for row in rows[::4]:
        row.update(noise=None, b=row["b"] + 2)
    rows[1]["b"] = None
    trained = train(rows, "b")
    present, absent = get_predicted_means(
        trained.predict([TYPICAL_ROW, TYPICAL_ROW | {"noise": None}])
    )
    assert absent - present == pytest.approx(2, abs=0.25)
    assert trained.evidence["rows"] == 199


@settings(derandomize=True, max_examples=15, deadline=None)
@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "n": st.none() | st.floats(-1e30, 1e30),
                "c": st.none() | st.sampled_from(["a", "b", "", "é"]),
                "y": st.floats(-1e6, 1e6),
            }
        ),
        min_size=10,
        max_size=14,
    )
)
def test_arbitrary_table_gives_finite_predictions_or_is_rejected(rows):
    try:
        trained = round_trip_predictor(train(rows, "y", Options(folds=2)))
    except InvalidInput:
        return
    assert all(np.isfinite(p["mean"]) and 0 < p["sd"] < np.inf for p in trained.predict(rows))


@settings(derandomize=True, max_examples=30)
@given(st.lists(st.integers(0, 8), min_size=2, max_size=40).filter(lambda g: len(set(g)) > 1))
def test_training_and_test_groups_are_disjoint(labels):
    groups = np.array(labels)
    folds = list(iterate_fold_splits(groups, 5, make_rng()))
    assert sorted(np.concatenate([test_rows for _, test_rows in folds])) == list(range(len(groups)))
    assert not any(
        set(groups[train_rows]) & set(groups[test_rows]) for train_rows, test_rows in folds
    )


def test_grouped_cross_validation_prevents_passage_leakage():
    passage = np.repeat(np.arange(30), 6)
    y = make_rng().normal(size=30)[passage] + make_rng(1).normal(0, 0.1, 180)
    table = {"author": [f"a{p}" for p in passage], "passage no": passage, "y": y}
    assert train(table, "y", Options(ignore=["passage no"])).evidence["efficiency"] > 0.9
    assert not train(table, "y", Options(group="passage no")).evidence["beats_mean"]


def test_moderator_fits_one_slope_per_section():
    x, section = make_rng().normal(size=200), np.arange(200) % 4
    table = {
        "x": x,
        "section": section,
        "y": np.where(section % 2, x, -x) + make_rng(1).normal(0, 0.2, 200),
    }
    trained = train(table, "y", Options(model="linear", moderator="section"))
    assert trained.evidence["rmse"] < 0.25
    assert get_predicted_means(trained.predict({"x": [1, 1], "section": [0, 1]})) == pytest.approx(
        [-1, 1], abs=0.15
    )


def test_search_ranks_all_127_subsets_of_seven_features():
    x = make_rng().normal(size=(45, 7))
    table = build_column_table(x, x[:, 1] - x[:, 4] + make_rng(1).normal(0, 0.3, 45))
    trained = train(table, "y", Options(search=True))
    subsets = trained.evidence["subsets"]
    assert len({tuple(subset["features"]) for subset in subsets}) == 127
    assert [s["rmse"] for s in subsets] == sorted(s["rmse"] for s in subsets)
    assert {"x1", "x4"} <= set(trained.columns) == set(subsets[0]["features"])
    assert (
        round_trip_predictor(trained).predict({n: [0] for n in trained.columns})[0]["flags"] == []
    )


def test_search_on_noise_has_no_selection_bias():
    x, y = make_rng().normal(size=(40, 25)), make_rng(1).normal(size=40)
    evidence = train(build_column_table(x, y), "y", Options(search=True)).evidence
    assert evidence["subsets"][0]["efficiency"] > 0.1
    assert not evidence["beats_mean"]


def test_cuts_give_levels_with_accuracy_and_confusion():
    vocabulary, grammar = make_rng().normal(size=(2, 300))
    reading = 0.8 * vocabulary + 0.5 * grammar + make_rng(1).normal(0, 0.3, 300)
    table = {"vocabulary": vocabulary, "grammar": grammar, "reading": reading}
    trained = train(table, "reading", Options(cuts=[-0.5, 0.5], levels=["A", "B", "C"]))
    levels = trained.evidence["levels"]
    confusion = np.array(levels["confusion"])
    assert confusion.sum(axis=1).tolist() == np.bincount(np.digitize(reading, [-0.5, 0.5])).tolist()
    assert levels["accuracy"] == confusion.trace() / 300 > 0.7
    (prediction,) = round_trip_predictor(trained).predict([{"vocabulary": 2, "grammar": 1}])
    assert (prediction["level"], round(prediction["level_probability"], 2)) == ("C", 1)
    assert Levels.from_cuts([0], []).classify_values(np.array([0.0])) == 1


@pytest.mark.parametrize(
    "name", ["id", "Item ID", "itemId", "item", "student_no", "serial", "", "Unnamed: 0"]
)
def test_row_number_is_excluded_in_sorted_table(name):
    rows = sorted(generate_item_rows(20), key=lambda row: row["b"])
    rows = [{name: index, "words": row["words"], "b": row["b"]} for index, row in enumerate(rows)]
    assert train(rows, "b", Options(folds=2)).columns == ["words"]


def test_uninformative_high_cardinality_category_preserves_rmse():
    rows = [
        row | {"author": f"a{index * 7 % 70}"} for index, row in enumerate(generate_item_rows(160))
    ]
    baseline_rmse = train(rows, "b", Options(ignore=["author"])).evidence["rmse"]
    assert train(rows, "b").evidence["rmse"] < 1.06 * baseline_rmse


def test_recurring_string_in_numeric_column_implies_category():
    rows = [row | {"grade": index % 8 or "K"} for index, row in enumerate(generate_item_rows(150))]
    rows[0]["b"] = -999
    evidence = train(rows, "b").evidence
    assert evidence["columns"]["grade"] == "category"
    assert "One 'b' is -999" in evidence["notes"][-1]


def test_target_leakage_is_reported_in_notes():
    rows = [row | {"scaled": 500 + 100 * row["b"]} for row in generate_item_rows(150)]
    assert any("'scaled' almost equals 'b'" in note for note in train(rows, "b").evidence["notes"])


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (generate_item_rows(9), {}, "at least 10 rows"),
        ([row | {"b": 1} for row in generate_item_rows(20)], {}, "'b' is constant"),
        (
            [{"id": row["id"], "b": row["b"]} for row in generate_item_rows(20)],
            {},
            "No usable feature",
        ),
        (
            [*generate_item_rows(20), {"words": "many", "b": 0}],
            {"features": ["words"]},
            "'many' is not",
        ),
        (
            [*generate_item_rows(20), {"words": 1, "b": float("inf")}],
            {},
            "'inf' is not a finite number",
        ),
        (generate_item_rows(20), {"features": ["wrods"]}, "no column 'wrods'"),
        (generate_item_rows(20), {"features": ["b"]}, "must not include the target"),
        (generate_item_rows(20), {"cuts": [1, 0]}, "increasing values"),
        (generate_item_rows(20), {"cuts": [0], "levels": ["A"]}, "2 distinct names"),
        ([{"text": f"{SPANISH} {n}", "b": n} for n in range(20)], {}, "'text' is in Spanish"),
        (
            [*generate_passage_rows(20), {"text": SPANISH, "b": 0}],
            {"text": ["text"]},
            "is in Spanish",
        ),
    ],
)
def test_training_errors_name_the_cause(rows, options, message):
    with pytest.raises(InvalidInput, match=message):
        train(rows, "b", Options(**options))


@pytest.mark.parametrize(
    ("corrupt_data", "message"),
    [
        (lambda data: data.update(format=2), "format 2"),
        (lambda data: data.pop("type"), "not a Steelyard predictor"),
        (lambda data: data["model"]["regressor"]["line"].pop(), "corrupt"),
        (lambda data: data["uncertainty"].update(error="x"), "corrupt"),
    ],
)
def test_corrupt_predictor_data_is_rejected(predictor, corrupt_data, message):
    corrupt_data(data := json.loads(json.dumps(predictor.to_data())))
    with pytest.raises(InvalidInput, match=message):
        Predictor.from_data(data)


def test_progress_increases_monotonically():
    fractions = []
    train(generate_item_rows(150), "b", progress=fractions.append)
    assert fractions == sorted(fractions)
    assert 0.8 < fractions[-1] <= 1


@pytest.mark.parametrize("variant", ["Gap.", "\N{FULLWIDTH LATIN SMALL LETTER G}ap"])
def test_category_variants_are_normalized(variant):
    predictor = train(generate_item_rows(40), "b")
    baseline, other = predictor.predict(
        [TYPICAL_ROW | {"format": item_format} for item_format in ("gap", variant)]
    )
    assert (other["mean"], other["flags"]) == (pytest.approx(baseline["mean"]), baseline["flags"])
