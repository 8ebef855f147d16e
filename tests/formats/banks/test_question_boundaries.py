"""Each question of a file becomes exactly one item, with its own text and a unique id."""

import pytest

from tests.formats.samples import build_zip, get_correct_option_texts, load_sample_bank

TREE = "Which is a tree?\nA. cod\nB. oak\nANSWER: B\n"
FISH = "Which is a fish?\nA. cod\nB. oak\nANSWER: A\n"


@pytest.mark.parametrize(
    ("separator", "expected_feedback"),
    [
        ("", None),
        ("\n", None),
        ("Explanation: cod swim.\n\n", "cod swim."),
        ("Cod swim.\nOaks do not.\n\n", "Cod swim.\nOaks do not."),
        ("Explanation: cod swim.\n", "cod swim."),
        ("\nFeedback: cod swim.\n\n", "cod swim."),
        ("\nFeedback: cod swim.\n", "cod swim."),
        ("Rationale:\nA. swims\nB. grows\n\n", "A. swims\nB. grows"),
    ],
)
def test_aiken_text_after_answer_is_feedback(separator, expected_feedback):
    bank = load_sample_bank(TREE + separator + FISH + separator)
    assert [item["content"]["stem"] for item in bank.items] == [
        "Which is a tree?",
        "Which is a fish?",
    ]
    assert [item["content"].get("feedback") for item in bank.items] == [expected_feedback] * 2
    assert not bank.skipped


def test_aiken_stem_after_empty_line_keeps_all_its_lines():
    bank = load_sample_bank(f"{TREE}\nRead this.\n\nThen this.\n{FISH}")
    assert bank.items[1]["content"]["stem"] == "Read this.\nThen this.\nWhich is a fish?"


def test_aiken_unlabelled_line_between_questions_is_reported():
    bank = load_sample_bank(f"{TREE}Cod swim.\n{FISH}")
    [skipped] = bank.skipped
    assert (len(bank.items), skipped.place) == (1, "line 5")
    assert "empty line" in skipped.reason


def build_canvas_item(ident, stem, key, options=("cod", "oak")):
    labels = "".join(
        f'<response_label ident="{ident}{text}"><material><mattext>{text}</mattext></material>'
        "</response_label>"
        for text in options
    )
    response = f"<response_lid>{labels}</response_lid>" if options else "<response_num/>"
    return f"""<item ident="{ident}" title="Question"><presentation><material>
        <mattext texttype="text/html">{stem}</mattext></material>{response}</presentation>
        <resprocessing><respcondition><conditionvar><varequal>{ident if options else ""}{key}
        </varequal></conditionvar><setvar>100</setvar></respcondition></resprocessing></item>"""


def build_canvas_document(items, container="assessment"):
    return f"<questestinterop><{container}>{''.join(items)}</{container}></questestinterop>"


def build_course(quizzes, bank_items=()):
    """`quizzes` holds pairs of item lists: the Common Cartridge copy and the full copy."""
    files, resources = {}, ""
    for index, (cartridge_items, full_items) in enumerate(quizzes):
        files[f"q{index}/assessment_qti.xml"] = build_canvas_document(cartridge_items)
        files[f"non_cc_assessments/q{index}.xml.qti"] = build_canvas_document(full_items)
        resources += f'<resource type="imsqti_xmlv1p2" href="q{index}/assessment_qti.xml"/>'
    files["non_cc_assessments/bank.xml.qti"] = build_canvas_document(bank_items, "objectbank")
    return build_zip(files | {"imsmanifest.xml": f"<manifest>{resources}</manifest>"})


def test_canvas_course_keeps_questions_missing_from_the_cartridge_copy():
    cartridge_items = [build_canvas_item("c1", "Tree?", "oak")]
    full_items = [
        build_canvas_item("n1", "&lt;div&gt;Tree?&lt;/div&gt;", "oak"),
        build_canvas_item("n2", "Legs?", "8", options=()),
    ]
    bank = load_sample_bank(build_course([(cartridge_items, full_items)]))
    assert [item["id"] for item in bank.items] == ["n1", "n2"]
    assert bank.items[1]["content"]["key"] == [{"value": 8, "tolerance": 0}]


def test_canvas_course_keeps_questions_missing_from_the_full_copy():
    bank = load_sample_bank(build_course([([build_canvas_item("c1", "Tree?", "oak")], [])]))
    assert [item["id"] for item in bank.items] == ["c1"]


def test_canvas_questions_sharing_an_ident_are_all_kept():
    tree, fish = build_canvas_item("x", "Which?", "oak"), build_canvas_item("x", "Which?", "cod")
    for source in (
        build_course([([tree], [tree]), ([fish], [fish])]),
        build_course([([tree, fish], [tree, fish])]),
        build_canvas_document([tree, fish]),
    ):
        assert [get_correct_option_texts(item) for item in load_sample_bank(source).items] == [
            ["oak"],
            ["cod"],
        ]


def test_canvas_bank_question_used_in_quizzes_is_kept_once():
    quizzes = [([], [build_canvas_item(ident, "Tree?", "oak")]) for ident in ("n1", "n2")]
    bank = load_sample_bank(build_course(quizzes, [build_canvas_item("b1", "Tree?", "oak")]))
    assert [item["id"] for item in bank.items] == ["b1"]


def list_ids(source):
    return [item["id"] for item in load_sample_bank(source).items]


def test_generated_ids_depend_on_the_question_only():
    tree_id, fish_id = list_ids(f"{TREE}\n{FISH}")
    assert tree_id != fish_id
    assert list_ids(f"{FISH}\n{TREE}") == [fish_id, tree_id]
    assert list_ids(TREE.replace("ANSWER: B", "ANSWER: A")) == [tree_id]
    assert list_ids(f"{TREE}\n{TREE}") == [tree_id, f"{tree_id}-2"]
    assert list_ids("question,A,B,key\nWhich is a tree?,cod,oak,B\n") == [tree_id]


def test_id_origins_and_stated_fields_are_reported():
    bank = load_sample_bank("// [id:g1]\nOne?{T}\n\n::Question 1::Two?{T}\n\nThree?{T}")
    assert [bank.id_origins.get(item["id"]) for item in bank.items] == [None, "title", "generated"]
    assert set(bank.stated_fields.values()) == {frozenset({"id", "content"})}
    table = load_sample_bank("id,question,key,b,status\nq1,One?,1,,\nq2,Two?,2,0.5,trial\n")
    assert table.stated_fields == {"q1": {"id", "content"}, "q2": {"id", "content", "b", "status"}}


def test_files_without_ids_are_joined_by_position():
    bank = load_sample_bank(f"{TREE}\n{FISH}", "a,b\n1.5,-1\n0.5,1\n")
    assert [(get_correct_option_texts(item), item["b"]) for item in bank.items] == [
        (["oak"], -1),
        (["cod"], 1),
    ]
