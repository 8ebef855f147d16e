import csv
import io
import json

import pytest
from click.testing import CliRunner

from steelyard.cli import main
from steelyard.formats.banks.bank_csv import write_csv
from tests.formats.samples import build_workbook
from tests.prediction.samples import EASY, HARD, SPANISH, generate_item_rows, generate_passage_rows

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "items.csv").write_text(as_csv(generate_item_rows(150)))
    return tmp_path


def as_csv(rows, delimiter=","):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout) if "--json" in line else result.output


def test_train_then_predict(folder):
    fit = run("train items.csv --target b --out model.json --json")
    assert fit["efficiency"] > 0.8
    assert fit["mae"] < fit["rmse"] < fit["models"]["mean"]["rmse"]
    (folder / "new.csv").write_text("Noise,FORMAT,Words,ID\n0.5,Gap,150,007\n0.5,gap,,008\n")
    full, partial = run("predict model.json new.csv --json")["predictions"]
    assert (full["id"], full["mean"]) == ("007", pytest.approx(2, abs=0.2))
    assert partial["sd"] > 2 * full["sd"]
    assert "words is missing." in run("predict model.json new.csv")
    run("predict model.json new.csv --out out.csv")
    assert (folder / "out.csv").read_text("utf-8-sig").startswith("id,mean,sd,reasons,flags\n007,")


def test_a_european_spreadsheet_gives_the_same_model(folder):
    saved = (
        "Items for May;;;;\n" + as_csv(generate_item_rows(150), ";").replace(".", ",") + ";;;;\n"
    )
    (folder / "saved.csv").write_text(saved, encoding="utf-16")
    clean = run("train items.csv --target b --out a.json --json")
    assert run("train saved.csv --target B --out b.json --json")["models"] == clean["models"]


def test_every_part_of_the_evidence_is_shown_and_reported(folder):
    (folder / "items.csv").write_text(as_csv(generate_item_rows(150)).replace("noise", "<b>$x^{"))
    shown = run(
        "train items.csv --target b --out m.json --search --cuts 0 --levels easy,hard "
        "--membership bell --report r.html"
    )
    for part in ("beats the mean", "perceptron", "IF ", "best of 7 subsets", "Levels are right"):
        assert part in shown
    report = (folder / "r.html").read_text("utf-8")
    assert report.count("<img") == 3
    assert "&lt;b&gt;$x^{" in report
    assert "<b>" not in report


def test_a_failed_training_leaves_the_old_model(folder):
    (folder / "model.json").write_text("old")
    (folder / "items.csv").write_text(
        as_csv([*generate_item_rows(20), generate_item_rows(1)[0] | {"words": "4l"}])
    )
    refusal = run("train items.csv --target b --out model.json --features words", 1)
    assert "line 22, words: '4l'" in refusal
    assert "Correct or empty those cells" in refusal
    assert (folder / "model.json").read_text() == "old"


def test_stray_cells_in_columns_that_were_not_named_count_as_missing(folder):
    rows = [
        item | text
        for item, text in zip(generate_item_rows(60), generate_passage_rows(60), strict=True)
    ]
    for name, words, text in (("stray", "40-60", SPANISH), ("empty", "", "")):
        rows[3]["words"], rows[7]["text"] = words, text
        (folder / f"{name}.csv").write_text(as_csv(rows), encoding="utf-8")
    fit = run("train stray.csv --target b --out m.json --json")
    assert fit["models"] == run("train empty.csv --target b --out e.json --json")["models"]
    assert "line 5, words: '40-60'" in "".join(fit["notes"])
    assert "line 9, text: The text is in Spanish" in "".join(fit["notes"])
    for model in ("m.json", "e.json"):
        found = run(f"predict {model} stray.csv --json")["predictions"]
        assert "'40-60'" in found[3]["flags"][-1]["detail"]
        assert "Spanish" in found[7]["flags"][-1]["detail"]
        assert found[7]["sd"] > found[8]["sd"]
    assert "empty those cells" in run("train stray.csv --target b --out x --text text", 1)


def test_a_training_table_can_name_its_encoding(folder):
    (folder / "ru.csv").write_text(
        as_csv(generate_item_rows(50)).replace("words", "слова"), "cp1251"
    )
    assert "слова" in run("train ru.csv --target b --out m --encoding cp1251 --json")["columns"]
    assert len(run("predict m ru.csv --encoding cp1251 --json")["predictions"]) == 50


def test_faults_are_named(folder):
    assert "no column 'c'" in run("train items.csv --target c --out m.json", 1)
    assert "overwritten" in run("train items.csv --target b --out items.csv", 2)
    assert "each of the 5 inputs" in run("train items.csv --target b --out m --grid 2,3", 1)
    assert "not a model file" in run("predict items.csv items.csv", 1)
    run("train items.csv --target b --out m.json")
    (folder / "new.csv").write_text("words,noise\n3,4\n")
    assert "needs format" in run("predict m.json new.csv", 1)


def test_text_is_measured_from_files_and_tables(folder):
    (folder / "easy.txt").write_text(EASY, encoding="utf-16")
    (folder / "t.csv").write_text(as_csv([{"id": "e", "text": EASY}, {"id": "h", "text": HARD}]))
    measured = run("text measure easy.txt t.csv --ability 0 --features --json")
    file, easy, hard = measured["texts"]
    assert file["difficulty"] == easy["difficulty"] < hard["difficulty"]
    assert easy["comprehension"] > 0.75 > hard["comprehension"]
    assert easy["features"]["word count"] == 18
    assert "not the scale of any bank" in run("text measure easy.txt --ability 0")
    (folder / "es.txt").write_text(SPANISH, encoding="utf-8")
    assert "es.txt: The text is in Spanish" in run("text measure es.txt", 1)


@pytest.mark.parametrize("option", ["", "--link"])
def test_a_fitted_scale_is_used(folder, option):
    rows = generate_passage_rows(30)
    (folder / "p.csv").write_text(as_csv([row | {"b": row["b"] + 10} for row in rows]))
    assert run(f"text fit p.csv --target b --out scale.json --json {option}")["sd"] < 0.6
    measured = run("text measure p.csv --scale scale.json --json")["texts"]
    expected = sum(row["b"] + 10 for row in rows)
    assert sum(text["difficulty"] for text in measured) == pytest.approx(expected)
    assert "not a model file" in run("text measure p.csv --scale p.csv", 1)


def test_a_sheet_can_be_chosen(folder):
    rows = generate_item_rows(150)
    table = [list(rows[0]), *(list(row.values()) for row in rows)]
    (folder / "book.xlsx").write_bytes(build_workbook(Pilot=table[:31], Main=table))
    assert run("train book.xlsx --sheet Main --target b --out m.json --json")["rows"] == 150
    assert len(run("predict m.json book.xlsx --sheet Main --json")["predictions"]) == 150


def test_a_banks_export_is_predicted_as_its_items(folder):
    run("train items.csv --target b --out m.json")
    items = [
        {"id": r["id"], "b": r["b"], "tags": {"format": r["format"]}}
        | {"features": {"words": r["words"], "noise": r["noise"]}}
        for r in generate_item_rows(150)
    ]
    (folder / "bank.csv").write_bytes(b"".join(write_csv(items)))
    assert run("predict m.json bank.csv --json") == run("predict m.json items.csv --json")
