import math
import re

import pytest

from steelyard.errors import TooLarge
from steelyard.formats import zip_archive
from steelyard.formats.banks.usage_data import read_usage_data
from tests.formats.samples import (
    AIKEN,
    CANVAS,
    CHOICES,
    ENTRY,
    GIFT,
    IMAGE_BYTES,
    IMAGE_URI,
    build_moodle_file,
    build_moodle_question,
    build_moodle_quiz,
    build_qti_item,
    build_qti_package,
    build_usage_data,
    build_zip,
    get_correct_option_texts,
    get_rejection_message,
    load_sample_bank,
)


def load_content(source):
    [item] = load_sample_bank(source).items
    return item["content"]


def test_gift_question_types_are_imported():
    bank = load_sample_bank(GIFT)
    total, pi, tree, sky, odd = bank.items
    assert (total["id"], total["status"], get_correct_option_texts(total)) == (
        "g1",
        "trial",
        ["yes"],
    )
    assert total["tags"] == {"category": "Maths/Sums", "topic": "sums", "level": "3"}
    assert (total["content"]["stem"], total["content"]["feedback"]) == ("Is 1 + 1 = 2?", "It is.")
    assert pi["content"]["stem"] == "Pi is about _____ or so."
    assert pi["content"]["key"] == [{"value": 3.1415, "tolerance": 0.0005}]
    assert tree["content"]["stem"] == "<p>Name a <strong>tree</strong>, \\(x\\).</p>"
    assert (tree["content"]["key"], tree["content"]["wildcards"]) == (["oak", "el*"], True)
    assert [option["feedback"] for option in sky["content"]["options"]] == ["Look up.", "Right."]
    assert (get_correct_option_texts(sky), get_correct_option_texts(odd)) == (["False"], ["1", "3"])
    assert bank.skipped == [("line 14", "Pairs", "Matching questions are not supported.")]
    assert any("partial credit" in warning and "g1, Tree" in warning for warning in bank.warnings)


@pytest.mark.parametrize(
    ("question", "expected_reason"),
    [
        ("Q{=a ~b", "braces"),
        ("Q{=a ~b}\nR{=c ~d}", "more than one pair"),
        ("Q{=a =b ~c}", "2 correct options"),
        ("Q{~a ~b}", "No option earns"),
        ("Q{#many}", "'many' is not a number"),
        ("Q{=*}", "wildcard"),
        ("{=a ~b}", "question text is empty"),
    ],
)
def test_invalid_question_is_skipped_with_reason(question, expected_reason):
    bank = load_sample_bank(f"Fine?{{T}}\n\n{question}\n")
    assert (len(bank.items), bank.skipped[0].place) == (1, "line 3")
    assert expected_reason in bank.skipped[0].reason


@pytest.mark.parametrize(
    ("level", "expected_b"), [(1, -math.log(17)), (4, -math.log(2)), (10, math.log(17))]
)
def test_levels_become_logits_as_in_moodle(level, expected_b):
    [item] = load_sample_bank(
        f"// [tag:adpq_{level}]\nQ{{T}}", lowest_level=1, highest_level=10
    ).items
    assert (item["b"], item.get("status")) == (pytest.approx(expected_b), None)


def test_shuffled_options_have_ids_that_hide_their_order():
    first, second = load_content("Q{=oak ~fern}"), load_content("Q{~fern =oak}")
    assert (first["shuffle"], first["key"]) == (True, second["key"])


def test_aiken_is_imported_as_plain_text():
    first, second = load_sample_bank(AIKEN).items
    assert (first["content"]["stem"], "format" in first["content"]) == (
        "A. Lincoln was a <b>?",
        False,
    )
    assert (get_correct_option_texts(first), get_correct_option_texts(second)) == (
        ["lawyer"],
        ["2"],
    )


def test_images_and_audio_are_inlined_and_scripts_are_removed():
    stem = (
        '<p onclick="x()">See <span style="text-decoration: underline">this</span>'
        '<span style="display: none">the <b>key</b></span><script>x()</script>'
        '<img src="@@PLUGINFILE@@/a%20b.png" alt="A"></p>'
        '<audio controls><source src="@@PLUGINFILE@@/s.mp3"><source src="s.ogg">s.mp3</audio>'
    )
    files = build_moodle_file("a b.png") + build_moodle_file("s.mp3", b"ID3")
    content = load_content(build_moodle_quiz(build_moodle_question("q", stem, files=files)))
    assert content["stem"] == f'<p>See <span><u>this</u></span><img src="{IMAGE_URI}" alt="A"></p>'
    assert content["audio"] == {"source": "data:audio/mpeg;base64,SUQz"}


@pytest.mark.parametrize(
    ("stem", "expected_reason"),
    [
        ('<img src="https://example.invalid/a.png">', "remote files are not fetched"),
        ('<img src="@@PLUGINFILE@@/a.png">', "is missing"),
        ("<video></video>", "a video"),
    ],
)
def test_question_with_unavailable_media_is_skipped(stem, expected_reason):
    assert expected_reason in get_rejection_message(
        build_moodle_quiz(build_moodle_question("q", f"Look: {stem}"))
    )


def test_skipped_cloze_question_does_not_expose_its_key():
    bank = load_sample_bank(
        build_moodle_quiz(
            build_moodle_question("q"), build_moodle_question("c", "{1:SA:=secret}", "cloze")
        )
    )
    assert "secret" not in repr(bank)


def test_questions_and_parameters_join_by_id():
    questions = build_moodle_quiz(build_moodle_question("007"), build_moodle_question("new"))
    bank = load_sample_bank(questions, "id,b,topic\n007,0.5,trees\nlost,1,\n")
    assert bank.dialect == "moodle-xml + table"
    joined, new = bank.items
    assert (joined["b"], joined["tags"], "status" in joined) == (0.5, {"topic": "trees"}, False)
    assert (new["status"], [entry.id for entry in bank.skipped]) == ("trial", ["lost"])
    assert "No id is in both" in get_rejection_message(questions, "id,b\n7,0\n")
    assert "more than once" in get_rejection_message(questions, "id,b\n007,0\n007,1\n")
    assert "question 1, parameters line 2: Item '007'" in get_rejection_message(
        questions, "id,b\n007,x\n"
    )


def test_qti_2_and_3_produce_equal_items_without_scorer_rubrics():
    source = build_qti_item(
        body=f'<rubricBlock view="scorer">Oak!</rubricBlock><p>Trees</p>{CHOICES}'
    )

    def convert_to_kebab_case(name):
        return re.sub("[A-Z]", lambda capital: f"-{capital[0].lower()}", name[0])

    version_3 = re.sub(r"(?<=[< /])[a-z]+[A-Z]\w+", convert_to_kebab_case, source)
    version_3 = re.sub(r"<(/?)(?!p>)", r"<\1qti-", version_3).replace("qti-/", "/")
    assert load_sample_bank(version_3).dialect == "qti-3"
    assert load_content(source) == load_content(version_3)
    assert load_content(source) == {
        "type": "choice",
        "format": "html",
        "stem": "<p>Trees</p><div>Which?</div>",
        "options": [{"id": "a", "text": "Oak"}, {"id": "b", "text": "Fern"}],
        "key": "a",
    }


def test_qti_text_and_numeric_entries_are_imported():
    entries = "".join(
        f'<mapEntry mapKey="{key}" mappedValue="{points}" caseSensitive="false"/>'
        for key, points in [("oak", 1), ("elm", 1), ("bush", 0.5)]
    )
    text_content = load_content(
        build_qti_item("i", ENTRY, ["oak"], "string", f"<mapping>{entries}</mapping>")
    )
    assert (text_content["key"], "case_sensitive" in text_content) == (["oak", "elm"], False)
    assert load_content(build_qti_item("i", ENTRY, ["Oak"], "string"))["case_sensitive"]
    rule = (
        '<responseProcessing><equal toleranceMode="relative" tolerance="10"/></responseProcessing>'
    )
    numeric_content = load_content(build_qti_item("i", ENTRY, ["50"], "float", rest=rule))
    assert numeric_content["key"] == [{"value": 50, "tolerance": 5}]


def test_package_import_includes_images_passages_and_parameters():
    link = '<assessmentStimulusRef identifier="story" href="../story.xml"/>'
    documents = {
        "items/one.xml": build_qti_item("one", f'<img src="../media/a.png"/>{CHOICES}', rest=link),
        "items/out.xml": build_qti_item("out", f'<img src="../../media/a.png"/>{CHOICES}'),
        "items/two.xml": build_qti_item("two", CHOICES + CHOICES),
        "items/bad.xml": "<assessmentItem>",
        "story.xml": "<assessmentStimulus><stimulusBody>Once</stimulusBody></assessmentStimulus>",
        "test.xml": '<assessmentTest><assessmentItemRef identifier="Q1" href="items/one.xml" '
        'category="easy"/></assessmentTest>',
        "usage.xml": build_usage_data(("one", "B-Parm", 0.5), ("one", "P-value", 0.4)),
    }
    bank = load_sample_bank(build_qti_package(documents, {"media/a.png": IMAGE_BYTES}))
    [item] = bank.items
    assert (item["id"], item["b"], item["set"]) == ("Q1", 0.5, "story")
    assert (item["tags"], item["content"]["passage"]) == ({"easy": "true"}, "Once")
    assert IMAGE_URI in item["content"]["stem"]
    reasons = {entry.place: entry.reason for entry in bank.skipped}
    assert "is missing" in reasons["items/out.xml"]
    assert "2 interactions" in reasons["items/two.xml"]
    assert "well-formed" in reasons["items/bad.xml"]


def test_usage_data_parameters_are_parsed():
    source = build_usage_data(("q", "A-Parm", 1.5), ("q", "b-parm", -1))
    assert read_usage_data(source.encode()) == [{"id": "q", "a": 1.5, "b": -1}]
    assert "category values" in get_rejection_message(
        build_usage_data(("q", "B-Parm", 0), ("q", "D-Parm", 1))
    )


def test_canvas_key_is_read_from_scoring_condition():
    source = CANVAS.replace("Which?", '&lt;img src="%24IMS-CC-FILEBASE%24/a.png?x=1"&gt;')
    documents = {"quiz/q.xml": source, "non_cc_assessments/q.xml.qti": source}
    [item] = load_sample_bank(
        build_qti_package(documents, {"web_resources/a.png": IMAGE_BYTES}, "imsqti_xmlv1p2")
    ).items
    assert get_correct_option_texts(item) == ["a = b"]
    assert item["content"]["options"][0]["text"] == "a &lt; b"
    assert IMAGE_URI in item["content"]["stem"]


@pytest.mark.parametrize(
    ("source", "expected_message"),
    [
        ('<!DOCTYPE quiz [<!ENTITY a "aaaa">]><quiz>&a;</quiz>', "entities"),
        ('<!DOCTYPE quiz [<!ENTITY a SYSTEM "other.txt">]><quiz>&a;</quiz>', "entities"),
        ("<quiz>" + "<a>" * 5000 + "</a>" * 5000 + "</quiz>", "deep"),
        (build_moodle_quiz(build_moodle_question("q", "<div>" * 50_000)), "HTML tags"),
        ("<quiz><question></quiz>", "line 1"),
        ("<?xml version='1.0'?><other/>", "root 'other'"),
        (build_zip({"notes.txt": "x"}), "no imsmanifest.xml"),
        (build_zip({"notes.txt": "x"})[:40], "corrupt"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "zip",
)
def test_malicious_and_malformed_files_are_rejected(source, expected_message):
    assert expected_message in get_rejection_message(source)


def test_repeated_image_counts_toward_size_limit(monkeypatch):
    monkeypatch.setattr(zip_archive, "MAX_UNPACKED_BYTES", 100_000)
    item = build_qti_item(body='<img src="a.png"/>' * 20 + CHOICES)
    with pytest.raises(TooLarge):
        load_sample_bank(build_qti_package({"i.xml": item}, {"a.png": bytes(10_000)}))
