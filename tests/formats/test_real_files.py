"""Files exported by third-party programs."""

import pytest

from steelyard.formats.banks.bank_reader import read_bank, write_csv
from tests.datasets import dataset
from tests.formats.samples import (
    build_zip,
    get_correct_option_texts,
    get_rejection_message,
    load_sample_bank,
)

# Dialect, items kept, questions skipped.
EXPECTED_RESULTS = {
    "aiken/aiken_errors.txt": ("aiken", 2, 3),
    "canvas-qti12/all_canvas_simple_1.2.xml": ("canvas-qti-1.2", 5, 5),
    "canvas-qti12/cartridge_bank.xml.qti": ("canvas-qti-1.2", 5, 7),
    "canvas-qti12/multiple_answer_canvas.xml": ("canvas-qti-1.2", 1, 0),
    "canvas-qti12/question_group.xml": ("canvas-qti-1.2", 10, 0),
    "canvas-qti12/quiz_package": ("canvas-qti-1.2", 3, 1),
    "catquiz/demo.csv": ("catquiz", 1, 0),
    "catquiz/mathematik2scales.csv": ("catquiz", 3, 0),
    "catquiz/mathematik2scales.xml": ("moodle-xml", 3, 0),
    "catquiz/simulation_comma.csv": ("catquiz", 3, 0),
    "catquiz/simulation_multiparam.csv": ("catquiz", 12, 1),
    "catquiz/simulation_small.csv": ("catquiz", 28, 0),
    "catr/cat_pav.txt": ("catr-polytomous", 96, 0),
    "catr/tcals.txt": ("catr", 85, 0),
    "flexmirt/3PLM_example-prm.txt": ("flexmirt", 12, 0),
    "gift/escapeAll.gift": ("gift", 1, 0),
    "gift/exported_adpq_tags.gift.txt": ("gift", 6, 0),
    "gift/multiLineFeedback1.gift": ("gift", 2, 0),
    "gift/numerical1.gift": ("gift", 10, 0),
    "gift/options1.gift": ("gift", 14, 0),
    "gift/questions.gift.txt": ("gift", 7, 2),
    "gift/questions_in_category.gift.txt": ("gift", 2, 2),
    "mirt/lsat7_3pl_irtpars.csv": ("mirt-irtpars", 5, 0),
    "mirt/lsat7_3pl_irtpars_csv2.csv": ("mirt-irtpars", 5, 0),
    "mirt/lsat7_3pl_mod2values.csv": ("mirt-mod2values", 5, 0),
    "mirt/lsat7_3pl_slope_intercept.csv": ("mirt-slope-intercept", 5, 0),
    "mirt/science_gpcm_slope_intercept.csv": ("mirt-slope-intercept", 4, 0),
    "mirt/science_graded_slope_intercept.csv": ("mirt-slope-intercept", 4, 0),
    "moodle-xml/exported_adpq_tags.xml": ("moodle-xml", 6, 0),
    "moodle-xml/html_chars_in_idnumbers.xml": ("moodle-xml", 1, 0),
    "moodle-xml/multichoice.xml": ("moodle-xml", 1, 0),
    "moodle-xml/nested_categories_with_questions.xml": ("moodle-xml", 4, 1),
    "moodle-xml/old_format_file.xml": ("moodle-xml", 2, 0),
    "moodle-xml/qtype_multichoice.xml": ("moodle-xml", 1, 0),
    "moodle-xml/qtype_numerical.xml": ("moodle-xml", 1, 0),
    "moodle-xml/qtype_shortanswer.xml": ("moodle-xml", 1, 0),
    "moodle-xml/qtype_truefalse.xml": ("moodle-xml", 1, 0),
    "qti21/tao_adaptive_section.zip": ("qti-2", 3, 0),
    "qti21/tao_basic.zip": ("qti-2", 3, 0),
    "qti21/tao_mathml.zip": ("qti-2", 3, 0),
    "qti30/tao_basic_converted.zip": ("qti-3", 3, 0),
    "tam/lsat7_2pl_item.csv": ("tam-item", 5, 0),
    "tam/lsat7_2pl_item_irt.csv": ("tam-item-irt", 5, 0),
    "tam/lsat7_rasch_item.csv": ("tam-item", 5, 0),
    "tam/science_pcm_item_irt.csv": ("tam-item-irt", 4, 0),
    "testdesign/itempool_reading_303.csv": ("testdesign", 303, 0),
    "winsteps/ifile_2016.txt": ("winsteps", 5, 0),
}
EXPECTED_ERRORS = {
    "gift/questions_encoding_windows-1252.gift.txt": "needs a person",
    "mirt/science_gpcm_irtpars.csv": "option `model`",
    "mirt/science_graded_irtpars.csv": "option `model`",
    "moodle-xml/multianswer.xml": "cloze",
    "moodle-xml/qtype_description.xml": "description",
    "moodle-xml/qtype_essay.xml": "needs a person",
    "moodle-xml/qtype_match.xml": "Matching",
    "qti30/choice_custom_processing.xml": "Rd515747.tiff",
    "qti30/scoring_only_no_body.xml": "no body",
    "tam/lsat7_2pl_xsi.csv": "option `model`",
    "tam/lsat7_rasch_xsi.csv": "option `model`",
    "tam/science_pcm_xsi.csv": "option `model`",
}


def read_sample_file(name):
    path = dataset(f"bank-files/{name}")
    if path.is_dir():
        files = (file for file in path.rglob("*") if file.is_file())
        return build_zip({str(file.relative_to(path.parent)): file.read_bytes() for file in files})
    return path.read_bytes()


@pytest.mark.parametrize("name", EXPECTED_RESULTS)
def test_file_is_parsed_and_round_trips_through_csv(name):
    bank = load_sample_bank(read_sample_file(name))
    assert (bank.dialect, len(bank.items), len(bank.skipped)) == EXPECTED_RESULTS[name]
    assert load_sample_bank(b"".join(write_csv(bank.items))).items == bank.items


@pytest.mark.parametrize("name", EXPECTED_ERRORS)
def test_unsupported_file_is_rejected_with_reason(name):
    assert EXPECTED_ERRORS[name] in get_rejection_message(read_sample_file(name))


@pytest.mark.parametrize(
    ("first", "second", "model"),
    [
        ("mirt/lsat7_3pl_slope_intercept", "mirt/lsat7_3pl_irtpars", None),
        ("mirt/lsat7_3pl_mod2values", "mirt/lsat7_3pl_irtpars_csv2", None),
        ("mirt/science_gpcm_slope_intercept", "mirt/science_gpcm_irtpars", "gpcm"),
        ("mirt/science_graded_slope_intercept", "mirt/science_graded_irtpars", "grm"),
        ("tam/lsat7_2pl_item", "tam/lsat7_2pl_item_irt", None),
        ("tam/lsat7_rasch_item", "tam/lsat7_rasch_xsi", "rasch"),
        ("tam/science_pcm_item_irt", "tam/science_pcm_xsi", "pcm"),
    ],
)
def test_parameterizations_of_same_fit_agree(first, second, model):
    def get_parameters(item):
        return [item.get("a", 1), item.get("c", 0), *item.get("steps", [item.get("b")])]

    second_items = load_sample_bank(
        read_sample_file(f"{second}.csv"), **({"model": model} if model else {})
    ).items
    for first_item, second_item in zip(
        load_sample_bank(read_sample_file(f"{first}.csv")).items, second_items, strict=True
    ):
        assert (first_item["id"], first_item.get("model")) == (
            second_item["id"],
            second_item.get("model"),
        )
        assert get_parameters(first_item) == pytest.approx(
            get_parameters(second_item), abs=1e-12, rel=0
        )


def test_moodle_exports_the_same_questions_in_both_formats():
    levels = {"lowest_level": 1, "highest_level": 10}
    xml = load_sample_bank(read_sample_file("moodle-xml/exported_adpq_tags.xml"), **levels).items
    assert (
        xml
        == load_sample_bank(read_sample_file("gift/exported_adpq_tags.gift.txt"), **levels).items
    )
    assert sum("b" in item for item in xml) == 5


def test_answer_keys_are_parsed():
    canvas = load_sample_bank(read_sample_file("canvas-qti12/all_canvas_simple_1.2.xml")).items
    assert [get_correct_option_texts(item) for item in canvas[:2]] == [["C"], ["True"]]
    math_items = {
        item["id"]: item
        for item in load_sample_bank(read_sample_file("qti21/tao_mathml.zip")).items
    }
    assert get_correct_option_texts(math_items["Q03"]) == ["-19"]
    assert "<msup>" in math_items["Q03"]["content"]["stem"]


def test_catquiz_parameters_join_their_questions():
    files = [
        read_sample_file(f"catquiz/mathematik2scales.{extension}") for extension in ("xml", "csv")
    ]
    bank = read_bank(files[0], parameters=files[1])
    assert [{"a", "b", "content"} <= item.keys() for item in bank.items] == [True] * 3
