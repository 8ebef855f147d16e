"""Bank files for upload tests, and the operations that change a bank between uploads."""

from steelyard.app.banks import bank_edits
from steelyard.app.caller import Caller
from tests.flows import ok, refused

BANK = "/v1/banks/bank"
CAPITALS = [
    ("Which city is the capital of Peru?", "Lima", "Cusco", "Arequipa"),
    ("Which river flows through Cairo?", "Nile", "Congo", "Niger"),
    ("Which metal is liquid at room temperature?", "Mercury", "Iron", "Zinc"),
    ("Who composed The Magic Flute?", "Mozart", "Haydn", "Verdi"),
]
SCIENCE = [
    ("Which gas do plants absorb?", "Carbon dioxide", "Helium", "Argon"),
    ("Which planet has the largest mass?", "Jupiter", "Mars", "Venus"),
]
DRILL_NOUNS = ["Hund", "Tisch", "Garten", "Bahnhof"]
SIMILAR_NOUNS = ["Mund", "Fisch", "Spaten", "Bauhof"]


def build_drills(nouns, template="Das ist ___ {}."):
    """Questions that share their options, their answer and all but one word."""
    return [(template.format(noun), "der", "die", "das") for noun in nouns]


def build_sheet(questions=CAPITALS, has_ids=True, **columns):
    """Each question is a stem and three options, of which the first is keyed."""
    columns = {"key": "A"} | columns
    lines = [",".join(["id"] * has_ids + ["question", "option a,option b,option c", *columns])]
    for index, question in enumerate(questions):
        lines.append(",".join([f"q{index}"] * has_ids + [*question, *map(str, columns.values())]))
    return "\n".join(lines) + "\n"


def build_moodle_xml(questions):
    """The questions are named as in every other such file, and their options are shuffled."""
    elements = (
        f'<question type="multichoice"><name><text>Question {number}</text></name>'
        f"<questiontext><text>{stem}</text></questiontext><single>true</single>"
        + "".join(
            f'<answer fraction="{100 * (index == 0)}"><text>{text}</text></answer>'
            for index, text in enumerate(options)
        )
        + "</question>"
        for number, (stem, *options) in enumerate(questions, 1)
    )
    return f"<quiz>{''.join(elements)}</quiz>"


def send_upload(api, body, method="PUT", **query):
    path = BANK if method == "PUT" else f"{BANK}/items"
    content = {"content": body} if isinstance(body, str | bytes) else {"json": body}
    return api.request(method, path, params=query, **content)


def upload_file(api, body, method="PUT", **query):
    return ok(send_upload(api, body, method, **query))


def list_conflicts(response):
    return [error["pointer"] for error in refused(response, 409)["errors"]]


def read_items(api):
    return {item["id"]: item for item in ok(api.get(f"{BANK}/export"))["items"]}


def get_keyed_text(item):
    content = item["content"]
    return next(option["text"] for option in content["options"] if option["id"] == content["key"])


def rekey_item(api, item_id, option_index):
    key = read_items(api)[item_id]["content"]["options"][option_index]["id"]
    body = {"item": item_id, "action": "rekey", "key": key}
    return ok(api.post(f"{BANK}/corrections", json=body), 202)


def apply_estimates(service, item_ids, b, action="bank.calibrated", population=None):
    """Write what applying a calibration or a promotion writes, without collecting responses."""
    errors = {"a": 1.4, "b_se": 0.1, "answers": 300} if "calibrated" in action else {"b_sd": 0.2}

    def change(edit):
        for item_id in item_ids:
            edit.update(item_id, {"b": b, "status": "active", "predicted": None, **errors})
        if population:
            edit.settings["population"] = population

    bank_edits.edit(service, Caller.system("default", "test"), "bank", change, action)
