import csv
import io
import re

import pytest

from steelyard.app.banks import bank_queries
from tests.flows import make_test, ok, refused, start
from tests.uploading import (
    BANK,
    CAPITALS,
    SCIENCE,
    apply_estimates,
    build_moodle_xml,
    build_sheet,
    get_keyed_text,
    list_conflicts,
    read_items,
    rekey_item,
    send_upload,
    upload_file,
)

ALL_IDS = ["q0", "q1", "q2", "q3"]
both_methods = pytest.mark.parametrize("method", ["PUT", "POST"])


def export_bank(api, export_format):
    return api.get(f"{BANK}/export", params={"format": export_format}).content


@both_methods
@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("columns", [{}, {"b": 0.5}, {"b": 0.5, "status": "trial"}])
def test_typo_fix_keeps_calibration_promotion_and_retirement(api, service, method, columns, force):
    sheet = build_sheet(**columns)
    upload_file(api, sheet.replace("capital", "capitol"))
    apply_estimates(service, ["q0", "q2", "q3"], -1.2)
    apply_estimates(service, ["q1"], 0.8, "bank.items_promoted")
    ok(api.patch(f"{BANK}/items/q2", json={"status": "retired"}))
    ok(api.post(f"{BANK}/withdrawals", json={"item": "q3"}))
    make_test(api)
    expected = read_items(api)
    expected["q0"]["content"]["stem"] = CAPITALS[0][0]

    report = upload_file(api, sheet, method, force=force)

    assert read_items(api) == expected
    assert (report["added"], report["changed"], report["unchanged"]) == ([], ["q0"], ALL_IDS[1:])
    assert report["changed_fields"] == {"q0": ["content.stem"]}
    assert {notice["id"] for notice in report["kept"]} == set(ALL_IDS if columns else ())
    assert start(api)["status"] == "active"


@both_methods
def test_parameter_table_keeps_content_and_ends_the_pretest(api, method):
    upload_file(api, build_sheet())
    questions = {"items": list(read_items(api).values())}
    upload_file(api, "id,b\n" + "".join(f"q{n},{n}\n" for n in range(4)), method)
    expected = {
        item["id"]: item | {"b": b, "status": "active"} for b, item in enumerate(questions["items"])
    }
    assert read_items(api) == expected
    assert upload_file(api, questions, method)["unchanged"] == ALL_IDS
    assert read_items(api) == expected


def test_unstated_fields_and_members_stay(api):
    content = {"type": "text", "stem": "Hue?", "key": ["red"]}
    extras = {"feedback": "Look again.", "case_sensitive": True, "passage": "A rose."}
    item = {"id": "q", "a": 2, "b": 0, "tags": {"unit": "x"}, "content": content | extras}
    upload_file(api, [item | {"enemies": ["r"]}])
    upload_file(api, [{"id": "q", "b": 1, "tags": {"level": "y"}}])
    upload_file(api, [{"id": "q", "b": None, "content": content | {"stem": "Which hue?"}}])
    assert read_items(api)["q"] == {
        "id": "q",
        "a": 2,
        "b": 1,
        "enemies": ["r"],
        "tags": {"unit": "x", "level": "y"},
        "content": content | extras | {"stem": "Which hue?"},
    }


def test_plain_text_merges_into_html_that_it_does_not_state(api):
    content = {"type": "text", "stem": "Is 1 < 2?", "key": ["yes"]}
    marked_up = {"format": "html", "stem": "Is 1 &lt; 2?", "feedback": "<b>Count.</b>"}
    upload_file(api, [{"id": "q", "b": 0, "content": content | marked_up}])
    assert upload_file(api, [{"id": "q", "content": content}])["unchanged"] == ["q"]


def test_merged_item_must_be_valid(api):
    upload_file(api, [{"id": "q", "b": 0, "d": 0.5}])
    (error,) = refused(send_upload(api, [{"id": "q", "c": 0.6}]), 422)["errors"]
    assert error["pointer"] == "/items/0/c"


def test_program_may_upload_earlier_parameters_and_tags_again(api):
    for b in (0, 1, 0):
        upload_file(api, [{"id": "q", "b": b, "tags": {"unit": str(b)}}])
    assert read_items(api)["q"] == {"id": "q", "b": 0, "tags": {"unit": "0"}}


@both_methods
@pytest.mark.parametrize("export_format", ["json", "csv"])
@pytest.mark.parametrize(
    ("corrected", "field"),
    [
        (build_sheet(CAPITALS[:1], key="B"), "content.key"),
        (build_sheet(CAPITALS[:1]).replace("Peru", "Perú"), "content.stem"),
        ("id,b\nq0,1\n", "parameters"),
    ],
)
def test_old_export_reverts_a_later_upload_only_by_force(
    api, method, export_format, corrected, field
):
    upload_file(api, build_sheet(b=0.5))
    original, export = read_items(api), export_bank(api, export_format)
    upload_file(api, corrected, "POST")
    assert list_conflicts(send_upload(api, export, method)) == [f"Item 'q0', {field}"]
    upload_file(api, export, method, force=True)
    assert read_items(api) == original


def round_numbers(export, number_format):
    output = io.StringIO()
    csv.writer(output).writerows(
        [
            format(float(cell), number_format) if re.fullmatch(r"-?\d+\.\d+", cell) else cell
            for cell in row
        ]
        for row in csv.reader(io.StringIO(export.decode("utf-8-sig")))
    )
    return output.getvalue()


@pytest.mark.parametrize("number_format", [".15g", ".9f", ".3f", ".2f", ".1f"])
def test_rounded_current_and_superseded_values_change_nothing(api, service, number_format):
    upload_file(api, build_sheet())
    exports = []
    for b in (0.22422277306518476, -1.7164667018458344):
        apply_estimates(service, ALL_IDS[:2], b)
        apply_estimates(service, ALL_IDS[2:], b, "bank.items_promoted")
        exports.append(round_numbers(export_bank(api, "csv"), number_format))
    for export in exports:
        report = upload_file(api, export)
        assert report["unchanged"] == ALL_IDS
    assert report["kept"] == []


def test_rounded_steps_predictions_and_features_change_nothing(api):
    steps = {"id": "s", "model": "gpcm", "a": 4 / 3, "steps": [-1 / 3, 2 / 3]}
    predicted = {"id": "p", "b": 1 / 7, "b_sd": 5 / 7, "predicted": True, "status": "trial"}
    upload_file(api, [steps, predicted | {"features": {"length": 1 / 3}}])
    assert upload_file(api, round_numbers(export_bank(api, "csv"), ".2f"))["changed"] == []


@pytest.mark.parametrize(("b", "status_code"), [(0.224, 200), (0.225, 409), (0.2, 409), (0, 409)])
def test_nearby_value_is_no_rounding(api, service, b, status_code):
    upload_file(api, build_sheet(CAPITALS[:1]))
    apply_estimates(service, ["q0"], 0.2242227)
    assert send_upload(api, f"id,b\nq0,{b}\n").status_code == status_code
    assert read_items(api)["q0"]["b"] == 0.2242227


def test_parameter_table_adds_no_item_to_a_bank_of_questions(api):
    upload_file(api, build_sheet())
    for table in ("id,b\nother,1\n", "id,b\nq0,0\nother,1\n"):
        assert list_conflicts(send_upload(api, table, "POST")) == ["Item 'other', content"]
    assert upload_file(api, [{"id": "json", "b": 1}], "POST")["added"] == ["json"]
    mixed = export_bank(api, "csv").replace(b"\njson,", b"\ntable,")
    assert upload_file(api, mixed, "POST")["added"] == ["table"]


def test_report_has_the_old_and_new_texts(api):
    upload_file(api, build_sheet())
    sheet = build_sheet(CAPITALS[:1], key="B").replace("Peru", "Perú")
    old = {"stem": CAPITALS[0][0], "options": "Lima | Cusco | Arequipa", "key": "Lima"}
    new = old | {"stem": "Which city is the capital of Perú?", "key": "Cusco"}
    for query in ({"dry_run": True}, {}):
        report = upload_file(api, sheet, "POST", **query)
        assert report["changed_questions"] == [{"id": "q0", "old": old, "new": new}]


def test_report_has_the_numeric_keys(api):
    for key in (4, 5):
        content = {"type": "numeric", "stem": "2 + 3?", "key": key}
        report = upload_file(api, [{"id": "q", "b": 0, "content": content}])
    assert report["changed_questions"][0]["new"]["key"].startswith("value 5")


def test_reported_texts_are_bounded_and_include_the_difference(api):
    questions = [(f"{'word ' * 200}{n} rivr", "a", "b", "c") for n in range(120)]
    upload_file(api, build_sheet(questions))
    changes = upload_file(api, build_sheet(questions).replace("rivr", "river"))["changed_questions"]
    assert len(changes) == 100
    assert changes[0]["new"]["stem"].endswith("0 river")
    assert len(changes[0]["new"]["stem"]) < 200


@pytest.mark.parametrize("export_format", ["json", "csv"])
def test_every_earlier_export_changes_nothing(api, service, export_format):
    upload_file(api, build_sheet(b=0.5))
    exports = [export_bank(api, export_format)]
    for b in (1.0, 2.0):
        apply_estimates(service, ALL_IDS, b, population={"mean": b, "sd": 1})
        exports.append(export_bank(api, export_format))
    rekey_item(api, "q0", 1)
    ok(api.post(f"{BANK}/withdrawals", json={"item": "q1"}))
    ok(api.patch(f"{BANK}/items/q2", json={"b": 3}))
    expected = ok(api.get(BANK))
    for export in exports:
        assert upload_file(api, export)["unchanged"] == ALL_IDS
    assert ok(api.get(BANK)) == expected


@both_methods
def test_new_value_over_a_calibration_needs_force(api, service, method):
    upload_file(api, build_sheet())
    apply_estimates(service, ["q1", "q2"], 1.0)
    before, sheet = read_items(api), build_sheet(b=-2)
    assert list_conflicts(send_upload(api, sheet, method)) == [
        "Item 'q1', parameters",
        "Item 'q2', parameters",
    ]
    preview = upload_file(api, sheet, method, dry_run=True)
    assert [conflict["id"] for conflict in preview["conflicts"]] == ["q1", "q2"]
    assert read_items(api) == before
    forced = upload_file(api, sheet, method, force=True)
    assert preview["items"] == list(read_items(api).values())
    assert all(preview[kind] == forced[kind] for kind in ("added", "changed", "conflicts"))
    assert read_items(api)["q1"].keys().isdisjoint({"b_se", "answers"})
    assert read_items(api)["q1"]["b"] == -2


def test_offline_calibration_replaces_all_parameters_and_is_protected(api):
    sheet = build_sheet(CAPITALS[:1], b=0.5, a=2)
    upload_file(api, sheet)
    for b in (1, 2):
        upload_file(api, [{"id": "q0", "b": b, "b_se": 0.1}])
    upload_file(api, sheet)
    item = read_items(api)["q0"]
    assert (item["b"], item.get("a")) == (2, None)
    assert list_conflicts(send_upload(api, "id,b\nq0,3\n")) == ["Item 'q0', parameters"]


def test_item_retired_by_an_upload_is_reactivated_only_by_force(api):
    sheet = build_sheet(b=0, status="active")
    upload_file(api, sheet)
    upload_file(api, "id,status\nq1,retired\n", "POST")
    assert list_conflicts(send_upload(api, sheet)) == ["Item 'q1', status"]
    assert upload_file(api, sheet, force=True)["counts"]["active"] == 4


def test_put_removes_content_or_parameters_only_by_force(api):
    items = [{"id": "kept", "b": 0}, {"id": "rated", "b": 1}, {"id": "empty", "status": "trial"}]
    upload_file(api, [*items, {"id": "old", "b": 0, "status": "retired"}])
    upload_file(api, build_sheet(CAPITALS[:1]), "POST")
    assert list_conflicts(send_upload(api, items[:1])) == ["Item 'rated', item", "Item 'q0', item"]
    assert upload_file(api, [*items[:2], {"id": "q0"}])["removed"] == ["empty"]
    assert upload_file(api, items[:1], force=True)["removed"] == ["rated", "old", "q0"]


@pytest.mark.parametrize(
    ("question", "is_same"),
    [
        (("Name the seat of government of Peru.", "Lima", "Cusco", "Arequipa"), True),
        (("Which city is the capital of Peru?", "Lima", "Cuzco", "Iquitos"), True),
        (("Which city is the capital of Chile?", "Santiago", "Cusco", "Arequipa"), False),
        (("Which city is the capital of Peru?", "Oslo", "Rome", "Bern"), False),
        (SCIENCE[0], False),
    ],
)
def test_different_question_under_an_id_needs_force(api, service, question, is_same):
    upload_file(api, build_sheet(CAPITALS[:1]))
    apply_estimates(service, ["q0"], 1.0)
    response = send_upload(api, build_sheet([question]))
    assert response.status_code == (200 if is_same else 409)
    upload_file(api, build_sheet([question]), force=True)
    item = read_items(api)["q0"]
    assert item["content"]["stem"] == question[0]
    assert (item["status"], item.get("b")) == (("active", 1) if is_same else ("trial", None))


@pytest.mark.parametrize("build_file", [build_sheet, build_moodle_xml])
def test_rekey_survives_uploads_that_respell_the_options(api, build_file):
    file = build_file(CAPITALS)
    item_id = upload_file(api, file)["added"][0]
    rekey_item(api, item_id, 1)
    respelled = file.replace("Cusco", "Cuzco")
    for text in (file, respelled, respelled, respelled.replace("Lima", "Limma"), file):
        assert upload_file(api, text, force=text is file)["warnings"] == []
        assert get_keyed_text(read_items(api)[item_id]) in {"Cusco", "Cuzco"}


def test_rekey_follows_its_option_and_conflicts_with_a_third_key(api):
    upload_file(api, build_sheet(CAPITALS[:1]))
    rekey_item(api, "q0", 1)
    assert list_conflicts(send_upload(api, build_sheet(CAPITALS[:1], key="C"))) == [
        "Item 'q0', content.key"
    ]
    upload_file(api, build_sheet([(CAPITALS[0][0], "Arequipa", "Lima", "Cusco")], key="B"))
    assert get_keyed_text(read_items(api)["q0"]) == "Cusco"


def test_key_changed_by_an_upload_is_reported(api):
    upload_file(api, build_sheet(CAPITALS[:1]))
    report = upload_file(api, build_sheet(CAPITALS[:1], key="B"))
    assert report["changed_fields"] == {"q0": ["content.key"]}
    assert "correction" in report["warnings"][0]


def test_edit_survives_a_stale_file_and_yields_to_a_new_value(api):
    upload_file(api, build_sheet(b=0))
    content = read_items(api)["q0"]["content"] | {"stem": "Name the capital of Peru."}
    ok(api.patch(f"{BANK}/items/q0", json={"b": 1, "content": content}))
    assert upload_file(api, build_sheet(b=0))["changed"] == []
    upload_file(api, build_sheet(b=2))
    assert (read_items(api)["q0"]["b"], read_items(api)["q0"]["content"]) == (2, content)


def test_put_on_another_metric_keeps_calibrated_curves(api, service):
    upload_file(api, [{"id": "q", "b": 0}])
    assert upload_file(api, {"items": [{"id": "q", "b": 0}], "metric": 1.7})["metric"] == 1.7
    apply_estimates(service, ["q"], 1.0)
    body = {"items": [{"id": "q"}, {"id": "new", "a": 1.7, "b": 0}], "metric": 1}
    assert upload_file(api, body)["metric"] == 1.7
    assert [item["a"] for item in read_items(api).values()] == pytest.approx([1.4, 1])


def test_dry_run_retries_when_its_version_is_removed(api, monkeypatch):
    upload_file(api, build_sheet(b=0))
    find_bank, calls = bank_queries.find, []

    def find_then_edit(*arguments):
        bank = find_bank(*arguments)
        calls.append(bank.version)
        if len(calls) == 2:
            for word in ("seat", "heart"):
                content = read_items(api)["q0"]["content"] | {"stem": f"The {word} of Peru?"}
                ok(api.patch(f"{BANK}/items/q0", json={"content": content}))
            assert ok(api.delete(f"{BANK}/versions"))["deleted"] == [1]
        return bank

    monkeypatch.setattr(bank_queries, "find", find_then_edit)
    preview = upload_file(api, build_sheet(b=1), dry_run=True)
    assert preview["items"][0]["content"]["stem"] == "The heart of Peru?"
