"""Ambiguous keys are resolved from the rest of the file, or rejected."""

import pytest

from tests.formats.samples import get_correct_option_texts, get_rejection_message, load_sample_bank

NUMERIC_TEMPLATES = {
    "gift": "::q::How many?{{#{key}:{margin}}}",
    "gift range": "::q::How many?{{#{margin}..{key}}}",
    "moodle": """<quiz><question type="numerical"><questiontext><text>How many?</text>
        </questiontext><answer fraction="100"><text>{key}</text><tolerance>{margin}</tolerance>
        </answer></question></quiz>""",
    "canvas": """<questestinterop><item ident="q"><presentation><material><mattext>How many?
        </mattext></material><response_num/></presentation><respcondition><conditionvar>
        <vargte>{margin}</vargte><varlte>{key}</varlte></conditionvar><setvar>100</setvar>
        </respcondition></item></questestinterop>""",
    "qti": """<assessmentItem identifier="q"><responseDeclaration identifier="R" baseType="float">
        <correctResponse><value>{key}</value></correctResponse></responseDeclaration>
        <itemBody>How many? <textEntryInteraction responseIdentifier="R"/></itemBody>
        <responseProcessing><equal toleranceMode="absolute" tolerance="{margin}"/>
        </responseProcessing></assessmentItem>""",
}


def load_first_key(source):
    return load_sample_bank(source).items[0]["content"]["key"]


@pytest.mark.parametrize("format_name", NUMERIC_TEMPLATES)
def test_question_with_ambiguous_number_is_skipped(format_name):
    build_source = NUMERIC_TEMPLATES[format_name].format
    for key, margin in [("1,000", "0"), ("1,000", "0.5"), ("5000", "1,000")]:
        assert "'1,000' could be 1.000 or 1000" in get_rejection_message(
            build_source(key=key, margin=margin)
        )
    resolved_key = load_first_key(build_source(key="1,250", margin="0,5"))
    assert resolved_key == load_first_key(build_source(key="1.25", margin="0.5"))


def test_later_question_disambiguates_decimal_separator():
    assert load_first_key("::p::Pi?{#3,142}\n\n::h::Half?{#0,5}")[0]["value"] == 3.142
    bank = load_sample_bank("::p::Pi?{#3,142}\n\n::h::Half?{#0.5}")
    assert [entry.id for entry in bank.skipped] == ["p"]


@pytest.mark.parametrize(
    "text",
    [
        'Item,Difficulty,Question,Answer\nm1,0.2,25 x 40?,"1,000"',
        "Item;Difficulty;Question;Answer\n1.1;0,2;25 x 40?;1.000",
        'id,b,stem,key\nm1,0.2,25 x 40?,"1,000"\nm2,0,Roots?,"2,5"',
        'id,stem,option 1,option 2,key\nm1,25 x 40?,,,"1,000"\nm2,Both?,x,"3,4","1,2"',
    ],
)
def test_ambiguous_numeric_table_key_is_rejected(text):
    assert "Write 1000 or 1." in get_rejection_message(text)


def test_table_parameters_disambiguate_decimal_separator():
    assert load_first_key("id;b;stem;key\n1.1;0,2;Pi?;3,142")[0]["value"] == 3.142
    assert load_first_key("id,b,stem,key\nq,0.2,Pi?,3.142")[0]["value"] == 3.142


def load_correct_texts(text):
    return [get_correct_option_texts(item) for item in load_sample_bank(text).items]


@pytest.mark.parametrize(
    ("rows", "expected_texts"),
    [
        ("q1,_ pear,the,a,an,a\nq2,_ apple,the,a,an,an", [["a"], ["an"]]),
        ("q1,_ pear,the,a,an,A\nq2,_ apple,the,a,an,an", [["a"], ["an"]]),
        ("q1,Carbon?,C,Ca,Co,C\nq2,Iron?,I,Fe,Ir,Fe", [["C"], ["Fe"]]),
        ("q1,Cobalt?,C,Ca,Co,C\nq2,Iron?,I,Fe,Ir,B", [["Co"], ["Fe"]]),
        ("q1,Vowels?,C,A,E,B|C\nq2,First?,A,B,C,A", [["A", "E"], ["A"]]),
    ],
)
def test_key_matching_label_and_text_uses_column_interpretation(rows, expected_texts):
    assert load_correct_texts(f"id,question,A,B,C,answer\n{rows}") == expected_texts


@pytest.mark.parametrize("other_rows", ["", "q2,Iron?,I,Fe,Ir,Fe\nq3,Tin?,T,Sn,Ti,B"])
def test_ambiguous_key_column_requires_explicit_header(other_rows):
    text = f"id,question,A,B,C,answer\nq1,Which?,C,Ca,Co,C\n{other_rows}"
    assert (
        "line 2: Item 'q1': The key 'C' is one option's label and another's"
        in get_rejection_message(text)
    )
    assert load_correct_texts(text.replace("answer", "Key text"))[0] == ["C"]
    assert load_correct_texts(text.replace("answer", "Key label"))[0] == ["Co"]


@pytest.mark.parametrize(
    ("text", "expected_b"),
    [
        ("item,question,a,b,c,key\nm1,2+3?,4,5,6,b", None),
        ("Item,Difficulty,Question,A,B,C,Answer\nm1,0.3,2+3?,4,5,6,5", 0.3),
        ("Item,Difficulty,Question,A,B,C,Answer\nm1,0.3,2+3?,2,5,0,5", 0.3),
        ("Item,Difficulty,Question,A,B,C,Key\nm1,0.3,2+3?,4,5,6,B\nm2,0.5,2 x 600?,,,,1200", 0.3),
        ("id,a,b,c,stem,A,B,key\nm1,1,0.3,0.2,2+3?,4,5,5", 0.3),
    ],
)
def test_lettered_columns_of_numbers_can_be_options(text, expected_b):
    item = load_sample_bank(text).items[0]
    assert (get_correct_option_texts(item), item.get("b")) == (["5"], expected_b)


def test_lettered_columns_are_parameters_if_only_one_key_matches():
    items = load_sample_bank(
        "id,a,b,stem,key\nq1,1,0,3-3?,0\nq2,1,2,Tree?,oak\nq3,2,1,2+3?,5"
    ).items
    assert [(item["b"], "options" in item["content"]) for item in items] == [
        (b, False) for b in (0, 2, 1)
    ]


@pytest.mark.parametrize("letters", ["a,b,c", "A,B,C"])
def test_ambiguous_lettered_columns_require_explicit_names(letters):
    build_table = "item,question,{},key\nm1,What is 3-3?,2,1,0,c".format
    assert "options or its parameters" in get_rejection_message(build_table(letters))
    assert load_correct_texts(build_table("option a,option b,option c")) == [["0"]]
    assert (
        load_sample_bank(build_table("irt a,irt b,irt c").replace("0,c", "0,zero")).items[0]["a"]
        == 2
    )
