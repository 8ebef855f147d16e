from functools import partial

import pytest

from tests.flows import refused
from tests.uploading import (
    CAPITALS,
    DRILL_NOUNS,
    SCIENCE,
    apply_estimates,
    build_drills,
    build_moodle_xml,
    build_sheet,
    list_conflicts,
    read_items,
    send_upload,
    upload_file,
)

both_formats = pytest.mark.parametrize(
    "build_file", [partial(build_sheet, has_ids=False), build_moodle_xml], ids=["sheet", "moodle"]
)


def get_ids_by_stem(api):
    return {item["content"]["stem"]: item_id for item_id, item in read_items(api).items()}


@both_formats
def test_second_file_never_overwrites_the_first(api, build_file):
    upload_file(api, build_file(CAPITALS))
    first = read_items(api)
    assert len(refused(send_upload(api, build_file(SCIENCE)), 409)["errors"]) == 4
    added = upload_file(api, build_file(SCIENCE), "POST")["added"]
    assert len(added) == 2
    assert read_items(api).items() >= first.items()
    assert upload_file(api, build_file(SCIENCE), "POST")["unchanged"] == added
    respelled = build_file(SCIENCE).replace("absorb", "abzorb")
    assert upload_file(api, respelled, "POST")["changed"] == added[:1]


@both_formats
@pytest.mark.parametrize("method", ["PUT", "POST"])
def test_typo_fix_and_inserted_row_update_in_place(api, service, build_file, method):
    ids = upload_file(api, build_file(CAPITALS).replace("river", "rivr"))["added"]
    apply_estimates(service, ids, 1.0)
    revised = build_file([SCIENCE[0], *CAPITALS])
    report = upload_file(api, revised, method)
    assert (len(report["added"]), report["changed"]) == (1, [ids[1]])
    assert [get_ids_by_stem(api)[stem] for stem, *_ in CAPITALS] == ids
    assert [item.get("b") for item in read_items(api).values()] == [1, 1, 1, 1, None]
    assert upload_file(api, revised, method)["version"] == report["version"]


@both_formats
def test_reworded_question_is_matched_by_its_neighbours(api, build_file):
    ids = upload_file(api, build_file(CAPITALS))["added"]
    reworded = build_file(CAPITALS).replace("Which river flows through", "Name the great river of")
    assert upload_file(api, reworded, "POST")["changed"] == [ids[1]]


@both_formats
@pytest.mark.parametrize(
    ("first_stem", "second_stem"),
    [
        ("Is 17 a prime?", "Is 19 a prime?"),
        ("Is Paris in France?", "Is Lyon in France?"),
        ("Is 2 + 2 four?", "Is 2 * 2 four?"),
        ("He is a teacher. Correct?", "She is a teacher. Correct?"),
        ("Is a whale a fish?", "Is a whale not a fish?"),
        ("Sheet A question 1", "Sheet B question 1"),
    ],
)
def test_questions_from_one_template_stay_apart(api, build_file, first_stem, second_stem):
    upload_file(api, build_file([(first_stem, "Yes", "No", "Unknown")]))
    upload_file(api, build_file([(second_stem, "Yes", "No", "Unknown")]), "POST")
    assert list(get_ids_by_stem(api)) == [first_stem, second_stem]


DRILLS = build_drills(DRILL_NOUNS)
MUND, FISCH, KIRCHE, KIRSCHE, HAND = build_drills(["Mund", "Fisch", "Kirche", "Kirsche", "Hand"])
UNRELATED = build_drills(["Lehrer", "Zug", "Regen", "Abend"], "Wann kommt ___ {} heute?")


@both_formats
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (DRILLS[:1], [MUND]),
        (DRILLS[:1], [HAND]),
        (DRILLS[:2], [MUND, FISCH]),
        (DRILLS[:2], [DRILLS[0], FISCH]),
        ([DRILLS[0], CAPITALS[0]], [MUND, CAPITALS[0], SCIENCE[0]]),
        (DRILLS, [MUND, *DRILLS[1:]]),
        (DRILLS, [DRILLS[0], UNRELATED[0], *DRILLS[2:]]),
        (DRILLS, [DRILLS[0], *build_drills(["Stuhl"]), *DRILLS[2:]]),
    ],
)
def test_drill_never_replaces_a_similar_one(api, build_file, first, second):
    upload_file(api, build_file(first))
    before = read_items(api)
    refused(send_upload(api, build_file(second)), 409)
    upload_file(api, build_file(second), "POST")
    assert read_items(api).items() >= before.items()
    assert get_ids_by_stem(api).keys() == {stem for stem, *_ in first + second}


@both_formats
def test_apparent_typo_in_another_position_is_a_new_drill(api, build_file):
    upload_file(api, build_file([KIRCHE, *DRILLS]))
    report = upload_file(api, build_file([*DRILLS, KIRSCHE]), "POST")
    assert (len(report["added"]), report["changed"]) == (1, [])


@both_formats
@pytest.mark.parametrize("method", ["PUT", "POST"])
def test_typo_fixes_in_adjacent_drills_update_in_place(api, build_file, method):
    ids = upload_file(api, build_file(build_drills(["Hund", "Tsich", "Gartn", "Bahnhof"])))["added"]
    report = upload_file(api, build_file(DRILLS), method)
    assert (report["added"], report["changed"]) == ([], ids[1:3])


def test_homonym_in_a_second_file_is_a_conflict(api):
    (item_id, _) = upload_file(api, "question,key\nbank?,Ufer\nriver?,Fluss\n")["added"]
    response = send_upload(api, "question,key\nbank?,Bank\nmoney?,Geld\n", "POST")
    assert list_conflicts(response) == [f"Item {item_id!r}, content.key"]
    assert upload_file(api, "question,key\nbank?,Bank\n", "POST")["changed"] == [item_id]


@pytest.mark.parametrize(
    ("second", "conflict_count"),
    [
        (UNRELATED, 4),
        (UNRELATED[:1], 1),
        ([UNRELATED[0], *DRILLS[1:]], 1),
        ([MUND, FISCH], 2),
        (build_drills(["Stuhl", "Regen", "Abend", "Lehrer"]), 4),
    ],
)
def test_other_drills_under_the_same_ids_inherit_nothing(api, second, conflict_count):
    upload_file(api, build_sheet(DRILLS, b=1))
    errors = refused(send_upload(api, build_sheet(second), "POST"), 409)["errors"]
    assert len(errors) == conflict_count
    assert f'"{second[0][0]}" would replace "{DRILLS[0][0]}"' in errors[0]["detail"]
    upload_file(api, build_sheet(second), "POST", force=True)
    assert sum("b" not in item for item in read_items(api).values()) == conflict_count


@pytest.mark.parametrize(
    "revised",
    [
        [MUND],
        build_drills(DRILL_NOUNS[:1], "Wo bleibt ___ {} heute?"),
        build_drills(DRILL_NOUNS[:2], "Wo bleibt ___ {} heute?"),
        [*build_drills(DRILL_NOUNS[:2], "Dies ist ___ {}."), *DRILLS[2:]],
        build_drills(DRILL_NOUNS, "Das ist jetzt ___ {}."),
        build_drills(DRILL_NOUNS, "Setze Artikel 1 ein: Das ist ___ {}."),
    ],
)
def test_drills_edited_under_their_ids_keep_their_calibration(api, service, revised):
    apply_estimates(service, upload_file(api, build_sheet(DRILLS))["added"], 1.0)
    upload_file(api, build_sheet(revised), "POST")
    assert list(get_ids_by_stem(api))[: len(revised)] == [stem for stem, *_ in revised]
    assert [item["b"] for item in read_items(api).values()] == [1] * 4


def test_typo_in_every_stem_is_fixed_under_the_ids(api):
    upload_file(api, build_sheet(b=1).replace(",Wh", ",Vh"))
    assert len(upload_file(api, build_sheet())["changed"]) == 4


def test_question_with_a_similar_stem_and_answer_is_added_to_a_revision(api):
    sheet = "question,key\nPast of go,went\nPast of be,was\n"
    upload_file(api, sheet + "Past of sing,sang\n")
    assert len(upload_file(api, sheet + "Past of ring,rang\n", "POST")["added"]) == 1
    assert "Past of sing" in get_ids_by_stem(api)


def test_sheet_without_ids_updates_items_that_release_0_1_numbered(api):
    upload_file(api, build_sheet().replace("\nq", "\n"))
    report = upload_file(api, build_sheet(has_ids=False).replace("Flute", "Flute?"))
    assert (report["added"], report["changed"]) == ([], ["3"])


def test_row_numbers_update_only_the_same_table(api):
    table = "a,b\n1,-1\n1.5,0\n2,1\n"
    upload_file(api, table)
    assert upload_file(api, table.replace("1.5", "1.6"), "POST")["changed"] == ["2"]
    assert len(refused(send_upload(api, "a,b\n0.7,2\n0.8,3\n", "POST"), 409)["errors"]) == 2
