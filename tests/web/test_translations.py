import re

import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.frontend import parse_mapping_cfg
from babel.messages.pofile import read_po

from steelyard.app.player import player_state
from steelyard.web.item_language import detect_item_language
from steelyard.web.translations import CATALOG_DIRECTORY, LANGUAGES
from tests.web.examples import NUMBERS, launch, reply, words


@pytest.fixture(scope="module")
def source_messages():
    with (CATALOG_DIRECTORY / "babel.cfg").open() as config:
        methods, options = parse_mapping_cfg(config)
    return {found[2] for found in extract_from_dir(CATALOG_DIRECTORY.parent, methods, options)}


def list_placeholders(message):
    return sorted(re.findall(r"%\(\w+\)s|%%?|\{\w*\}", message))


@pytest.mark.parametrize("language", ["ar", "de", "es", "fr", "zh"])
def test_catalog_translates_every_message(language, source_messages):
    assert language in LANGUAGES
    with (CATALOG_DIRECTORY / language / "LC_MESSAGES" / "messages.po").open("rb") as source:
        catalog = read_po(source)
    translated = {m.id: m.string for m in catalog if m.id and m.string and not m.fuzzy}
    assert translated.keys() == source_messages
    for message, translation in translated.items():
        assert list_placeholders(translation) == list_placeholders(message)
    assert "Model-translated" in catalog.header_comment


@pytest.mark.parametrize(
    ("locale", "header", "attributes", "label"),
    [
        (None, "", 'lang="en" dir="ltr"', "Your answer"),
        (None, "ja, fr-CA;q=0.9, en;q=0.8", 'lang="fr" dir="ltr"', "Votre réponse"),
        (None, "de;q=0, *", 'lang="en" dir="ltr"', "Your answer"),
        ("ar-EG", "de", 'lang="ar" dir="rtl"', "إجابتك"),
        ("zh-Hans", "de", 'lang="zh" dir="ltr"', "您的答案"),
        ("pt-BR", "es-MX", 'lang="es" dir="ltr"', "Su respuesta"),
    ],
)
def test_language_follows_locale_then_browser(api, visitor, locale, header, attributes, label):
    _, url = launch(api, contents=NUMBERS, **({"locale": locale} if locale else {}))
    page = visitor.get(url, headers={"Accept-Language": header})
    assert f"<html {attributes}>" in page.text
    assert label in words(page)


def test_errors_are_translated(api, visitor, clock):
    _, url = launch(api, contents=NUMBERS, locale="de")
    assert "Geben Sie nur die Zahl ein, ohne „cm“." in words(reply(visitor, url, 1, ["1 cm"]))
    visitor.post(url, data={"action": "finish"})
    clock.advance(player_state.RESULT_SECONDS + 1)
    assert "sein Link ist abgelaufen" in words(visitor.get(url))
    assert "Ce lien ne mène" in words(visitor.get("/play/x.y", headers={"Accept-Language": "fr"}))


def test_console_stays_english(console):
    assert '<html lang="en"' in console.get("/console", headers={"Accept-Language": "ar"}).text


@pytest.mark.parametrize(
    ("content", "locale", "expected"),
    [
        ({"stem": r"\(\sin x + \cos x\) ما قيمة"}, None, ("", "rtl")),
        ({"stem": "HTML هي لغة"}, "ar", ("ar", "rtl")),
        ({"stem": "3 x y تساوي"}, "en", ("", "rtl")),
        ({"stem": "<math><mi>sin</mi></math> كم", "format": "html"}, None, ("", "rtl")),
        ({"stem": "كتاب means what in English?"}, None, ("", "ltr")),
        ({"stem": "Which is a fruit?"}, "ar", ("", "ltr")),
        ({"stem": "2 + 2", "options": [{"text": "أربعة"}]}, None, ("", "rtl")),
        ({"stem": "Microsoft Word هو", "language": "ar"}, "en", ("ar", "rtl")),
        ({"stem": "哪个是水果"}, "zh", ("zh", "ltr")),
    ],
)
def test_item_language_and_direction(content, locale, expected):
    assert detect_item_language(content, locale)[:2] == expected


@pytest.mark.parametrize(
    ("language", "text", "isolated_direction"),
    [
        ("ar", "-5", "ltr"),
        ("ar", "Is it true?", "ltr"),
        ("ar", "DNA مادة", None),
        ("en", "كتاب!", "rtl"),
        ("en", "Translate كتاب جميل", None),
    ],
)
def test_text_in_the_other_direction_is_isolated(language, text, isolated_direction):
    markup = detect_item_language({"language": language}).render_text(text)
    assert re.findall(r'<bdi dir="(\w+)">', markup) == [isolated_direction] * bool(
        isolated_direction
    )
