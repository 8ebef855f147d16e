"""Items of every kind, and ways to reach the pages as a browser would."""

import base64
import html
import io
import re
import wave
from datetime import datetime

from tests.flows import make_bank, make_test, record, start

MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script>"
PICTURE = "data:image/svg+xml;base64," + base64.b64encode(
    b'<svg xmlns="http://www.w3.org/2000/svg" width="120" height="80">'
    b'<path d="M10 70H110L10 10Z" fill="#9bd" stroke="#123"/></svg>'
).decode("ascii")


def silence(seconds=0.1):
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(2 * round(8000 * seconds)))
    return file.getvalue()


def options(*texts):
    return [{"id": f"option-{n}", "text": text} for n, text in enumerate(texts)]


def encode_sound(data):
    return "data:audio/wav;base64," + base64.b64encode(data).decode()


SOUND = encode_sound(silence())
NUMBERS = {n: {"type": "numeric", "stem": f"Type {n}.", "key": n} for n in (1, 2, 3)}
# Practice may not share a question with a scored test.
PRACTICE = {
    n: {
        "type": "choice",
        "stem": f"Practice question {n}",
        "options": options("Right option", "Wrong option"),
        "key": "option-0",
    }
    for n in (1, 2, 3)
}
KINDS = {
    "choice": {
        "type": "choice",
        "passage": "The first paragraph.\n\nThe second paragraph.",
        "stem": "Which is a fruit?",
        "options": options("Leek", "Pear", "Kale"),
        "key": "option-1",
        "feedback": "Pears grow on trees.",
    },
    "multiple": {
        "type": "multiple",
        "format": "html",
        "stem": f'<p>Which are true?</p><img src="{PICTURE}" alt="A triangle">{MARKUP}',
        "options": options(r"\(a^2 + b^2 = c^2\)", "<b>It is round</b>", "It has three sides"),
        "key": ["option-0", "option-2"],
    },
    "numeric": {"type": "numeric", "stem": r"Work out $$\frac{1}{2} + \frac{1}{4}$$", "key": 0.75},
    "text": {
        "type": "text",
        "stem": f"Type what you hear. {MARKUP}",
        "audio": {"source": SOUND, "max_plays": 2},
        "key": "silence",
    },
}


def build_listening_item(data, **audio):
    return NUMBERS[1] | {"audio": {"source": encode_sound(data), **audio}}


def ordered_test(api, name="test", contents=KINDS, **design):
    """A test that gives these contents in order."""
    items = [{"id": f"id-{kind}", "b": 0.125, "content": c} for kind, c in contents.items()]
    make_bank(api, items, name)
    if design.get("mode") == "practice":
        return make_test(api, name, name, stop={"max_items": len(items)}, **design)
    selection = {"opening_items": [item["id"] for item in items], "max_exposure": 1}
    return make_test(api, name, name, stop={"max_items": len(items)}, selection=selection, **design)


def launch(api, name="test", contents=KINDS, **design):
    ordered_test(api, name, contents, **design)
    session = start(api, name)
    return session, session["launch_url"]


def launch_before_window(api, clock, contents=NUMBERS, **design):
    """Sets `clock` to one hour before a window of one hour, which opens at 09:00 UTC."""
    window = {"opens_at": "2099-03-01T09:00:00Z", "closes_at": "2099-03-01T10:00:00Z"}
    clock.now = datetime.fromisoformat(window["opens_at"]).timestamp() - 3600
    ordered_test(api, contents=contents, window=window, **design)
    session = start(api, delivery="player")
    return session, session["launch_url"]


def reply(visitor, url, position, given=(), **more):
    return visitor.post(url, data={"position": position, "answer": given, **more})


def scores(api, session):
    return [step["score"] for step in record(api, session)["steps"]]


def words(response):
    """The text of a page's main part."""
    main = response.text.partition("<main")[2].partition(">")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())
