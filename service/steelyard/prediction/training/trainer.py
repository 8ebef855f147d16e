"""Training of a predictor from a table, with cross-validated metrics for every model type."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from steelyard.errors import InvalidInput
from steelyard.prediction.arrays import Floats, Indices
from steelyard.prediction.features.column_types import ColumnSchema, infer_column_schema
from steelyard.prediction.features.extraction import (
    Encoder,
    ExtractedFeatures,
    ProgressCallback,
    extract_features,
)
from steelyard.prediction.features.leakage import find_response_statistics
from steelyard.prediction.features.rows import Rows, RowsLike
from steelyard.prediction.metrics import Levels, format_summary
from steelyard.prediction.models.model_types import REGRESSOR_TYPES
from steelyard.prediction.predictor import Predictor
from steelyard.prediction.training.model_selection import ModelSelection
from steelyard.prediction.training.options import MAX_INPUTS, MIN_TRAINING_ROWS, Options

_MAX_MODERATOR_LEVELS = 12


def train(
    data: RowsLike,
    target: str,
    options: Options | None = None,
    *,
    encoder: Encoder | None = None,
    progress: ProgressCallback = lambda fraction: None,
) -> Predictor:
    """Train a predictor of column `target`. The result is deterministic given data and options."""
    rows, options = Rows.of(data), options or Options()
    _validate_options(rows, target, options)
    levels = (
        Levels.from_cuts(options.cuts, options.levels) if options.cuts or options.levels else None
    )
    rows, y, notes = _drop_missing_targets(rows, target)
    schema = _build_schema(rows, target, options, encoder is not None)
    has_text = any(source.kind not in ("number", "category") for source in schema.sources)
    if encoder and not has_text:
        raise InvalidInput(f"encoder={encoder.name!r} requires a text column, but there is none.")
    schema.notes[:0] = notes
    groups, group = _assign_groups(rows, options, schema)
    extraction_weight = 0.8 if encoder else 0.3 if has_text else 0.0
    extracted = extract_features(
        schema.sources, rows, encoder, lambda fraction: progress(fraction * extraction_weight)
    )
    _handle_cell_errors(rows, extracted, schema, options)
    with _limit_blas_threads():
        selection = ModelSelection(
            extracted,
            y,
            groups,
            options,
            lambda s: progress(extraction_weight + s * (1 - extraction_weight)),
        )
        predictor = selection.build_predictor(schema, target, levels)
    evidence = predictor.evidence
    notes = [*schema.notes, *_detect_target_anomalies(selection, target)]
    evidence.update(group=group, identifier=schema.identifier, notes=notes)
    evidence["summary"] = format_summary(evidence)
    if encoder is None:
        return predictor
    return replace(predictor, embedding={"name": encoder.name, "fingerprint": encoder.fingerprint})


def _handle_cell_errors(
    rows: Rows, extracted: ExtractedFeatures, schema: ColumnSchema, options: Options
) -> None:
    """Reject invalid cells in columns that `options` names. Treat the others as missing."""
    explicit_columns = {*options.features, *options.text, options.moderator}
    for index, source in enumerate(schema.sources):
        if cell_errors := extracted.cell_errors.get(column := source.columns[0]):
            if explicit_columns.intersection(source.columns):
                hint = "Correct or empty those cells. To skip them, do not list the column."
                rows.refuse(column, cell_errors, hint)
            row, reason = cell_errors[0]
            schema.notes.append(
                f"{column!r} is invalid in {len(cell_errors):,} of the rows, and is treated as "
                f"missing there. The first is at {rows.locate_cell(row, column)}: {reason}"
            )
            schema.sources[index] = replace(source, lenient=True)


def _limit_blas_threads() -> AbstractContextManager[object]:
    """Limit BLAS to one thread: more are slower on small matrices, especially under load."""
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be limited)
    from threadpoolctl import threadpool_limits

    limits: AbstractContextManager[object] = threadpool_limits(1)
    return limits


def _validate_options(rows: Rows, target: str, options: Options) -> None:
    if options.model not in REGRESSOR_TYPES:
        detail = f"model={options.model!r} must be one of {', '.join(REGRESSOR_TYPES)}."
        raise InvalidInput.at("/model", detail)
    if options.folds is not None and not 2 <= options.folds <= 100:
        raise InvalidInput.at("/folds", f"folds={options.folds} must be between 2 and 100.")
    if options.search and not isinstance(options.anfis.grid, int | None):
        detail = f"grid={options.anfis.grid} must be a single integer when search is enabled."
        raise InvalidInput.at("/grid", detail)
    columns_by_option: dict[str, Sequence[str | None]] = {
        "target": [target],
        **{key: getattr(options, key) for key in ("features", "ignore", "categorical", "text")},
        "group": [options.group],
        "moderator": [options.moderator],
    }
    for option, names in columns_by_option.items():
        for name in names:
            if name is not None and name not in rows.columns:
                available = ", ".join(list(rows.columns)[:20])
                raise InvalidInput.at(
                    f"/{option}", f"There is no column {name!r}, only {available}."
                )
            if name == target and option not in ("target", "ignore"):
                raise InvalidInput.at(
                    f"/{option}", f"{option} must not include the target {name!r}."
                )


def _drop_missing_targets(rows: Rows, target: str) -> tuple[Rows, Floats, list[str]]:
    y = rows.get_numbers(target)
    labelled_rows = np.flatnonzero(~np.isnan(y))
    if len(labelled_rows) < MIN_TRAINING_ROWS:
        raise InvalidInput(
            f"Training requires at least {MIN_TRAINING_ROWS} rows with a value of {target!r}, "
            f"not {len(labelled_rows)}."
        )
    if y[labelled_rows].std() == 0 or np.ptp(y[labelled_rows]) == 0:
        raise InvalidInput(
            f"The target {target!r} is constant: every value is {y[labelled_rows][0]:g}."
        )
    if len(labelled_rows) == len(y):
        return rows, y, []
    note = f"Rows with no {target!r} are excluded: {len(y) - len(labelled_rows):,}."
    return rows.select_rows(labelled_rows.tolist()), y[labelled_rows], [note]


def _build_schema(rows: Rows, target: str, options: Options, has_encoder: bool) -> ColumnSchema:
    excluded = {target, *options.ignore}
    columns = options.features or [name for name in rows.columns if name != options.group]
    explicit_columns = {
        *excluded,
        *options.features,
        *options.categorical,
        *options.text,
        options.moderator,
    }
    statistics = find_response_statistics(
        (name for name in columns if name not in explicit_columns), target
    )
    excluded.update(statistics)
    categorical = list(options.categorical)
    if options.moderator:
        columns = [*columns, options.moderator]
        if len(set(rows.get_texts(options.moderator))) <= _MAX_MODERATOR_LEVELS:
            categorical.append(options.moderator)
    if len(columns) > MAX_INPUTS:
        raise InvalidInput(f"The table has {len(columns):,} features; the limit is {MAX_INPUTS:,}.")
    schema = infer_column_schema(
        rows,
        [name for name in dict.fromkeys(columns) if name not in excluded],
        explicit_features=bool(options.features),
        categorical=categorical,
        text=options.text,
        has_encoder=has_encoder,
    )
    schema.notes.extend(
        f"{name!r} is excluded: it is computed from responses, which a new row does not have. To "
        "use it, list it in `features`."
        for name in statistics
    )
    return schema


def _assign_groups(
    rows: Rows, options: Options, schema: ColumnSchema
) -> tuple[Indices, str | None]:
    """Group rows by `options.group` or, by default, by a shared long text or identifier."""
    text_columns = [source.name for source in schema.sources if source.kind in ("text", "foreign")]
    long_text_columns = [
        name for name in text_columns if sum(map(len, rows.get_texts(name))) > 200 * rows.row_count
    ]
    for name in [options.group] if options.group else [*long_text_columns, schema.identifier]:
        if name is None:
            continue
        group_by_label: dict[str | int, int] = {}
        labels = (text or row for row, text in enumerate(rows.get_texts(name)))
        groups = np.array(
            [group_by_label.setdefault(label, len(group_by_label)) for label in labels]
        )
        if options.group and len(group_by_label) < 2:
            raise InvalidInput.at("/group", f"group={name!r} must have at least 2 distinct values.")
        if options.group:
            return groups, name
        if MIN_TRAINING_ROWS <= len(group_by_label) < rows.row_count:
            schema.notes.append(f"Rows with the same {name!r} were held out together.")
            return groups, name
    return np.arange(rows.row_count), None


def _detect_target_anomalies(selection: ModelSelection, target: str) -> list[str]:
    """Return notes on target leakage, and on target outliers such as the missing code -999."""
    x, y = selection.x[:, : len(selection.feature_encoding.numbers)], selection.y
    correlations = (y - y.mean()) @ x / (len(y) * y.std())
    notes = [
        f"{number.name!r} almost equals {target!r} (r = {r:.3f}). If a new row will not have it, "
        "exclude it."
        for number, r in zip(selection.feature_encoding.numbers, correlations, strict=True)
        if abs(r) > 0.99
    ]
    low, median, high = np.quantile(y, [0.1, 0.5, 0.9])
    if 0 < 10 * (high - low) < abs((outlier := y[np.abs(y - median).argmax()]) - median):
        notes.append(f"One {target!r} is {outlier:g}, far from the rest. Is it a missing value?")
    return notes
