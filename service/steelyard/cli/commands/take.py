"""`steelyard take`: a test in the terminal. Only the result goes to standard output."""

import re
import sys
from typing import TYPE_CHECKING, Any

import click

from steelyard.cli import remote
from steelyard.cli.output import note, printable
from steelyard.errors import InvalidInput, SteelyardError

if TYPE_CHECKING:
    from steelyard_client import Client, NextItem, Session

_PROMPTS = {
    "choice": "Option",
    "multiple": "Options, with spaces between",
    "text": "Answer",
    "numeric": "Number",
}


@click.command("take")
@click.argument("test", type=remote.NAME)
@click.option("--examinee", help="Who is taking it. Their unfinished session is resumed.")
@click.option("--session", "session_id", type=remote.NAME, help="Go on with this session.")
@click.option("--seed", type=int, help="Fixes the random part of selection.")
@remote.remote
def command(
    client: Client,
    test: str,
    examinee: str | None,
    session_id: str | None,
    seed: int | None,
    as_json: bool,
) -> None:
    """Take TEST in the terminal, on a running service.

    Choose an option by its number. For an item without content, type its score. /skip passes over
    an item, and /finish ends the test early.
    """
    if session_id:
        session = client.get_session(session_id)
        if session["test"] != test:
            raise InvalidInput(f"That is a session of the test {session['test']}.")
    else:
        session = client.start_session(test, examinee, seed=seed)
    try:
        while item := session["next_item"]:
            note(_question(item))
            session = _answer(client, session["id"], item)
    except BaseException:
        note(f"\nTo go on: steelyard take {test} --session {session['id']}")
        raise
    note("")
    remote.show(session, as_json, _outcome(session))


def _answer(client: Client, session_id: str, item: NextItem) -> Session:
    import steelyard_client

    content = item.get("content")
    while True:
        click.echo(f"{_PROMPTS[content['type']] if content else 'Score'}: ", nl=False, err=True)
        if not (line := sys.stdin.readline()):
            raise SteelyardError("The input ended before the test did.")
        if (typed := line.strip()) == "/finish":
            return client.finish_session(session_id)
        try:
            return client.respond(session_id, item, **_response(content, typed))
        except (InvalidInput, steelyard_client.InvalidInput) as error:
            note(error.errors[0].detail if error.errors else str(error))
        except steelyard_client.Conflict as error:
            note(str(error))
            return client.get_session(session_id)


def _response(content: dict[str, Any] | None, typed: str) -> dict[str, Any]:
    if typed == "/skip":
        return {"skip": True}
    if not typed:
        raise InvalidInput("Type an answer, /skip or /finish.")
    if content is None:
        if not re.fullmatch(r"[0-9]{1,2}", typed):
            raise InvalidInput("Type the score: 0 for wrong, 1 for right, or the points earned.")
        return {"score": int(typed)}
    if "options" not in content:
        return {"answer": typed}
    ids = {str(number): option["id"] for number, option in enumerate(content["options"], 1)}
    chosen = typed.replace(",", " ").split()
    if not chosen or not ids.keys() >= set(chosen):
        raise InvalidInput(f"Choose by number, from 1 to {len(ids)}.")
    answer = [ids[number] for number in chosen]
    return {"answer": answer[0] if content["type"] == "choice" and len(answer) == 1 else answer}


def _question(item: NextItem) -> str:
    content = item.get("content")
    if content is None:
        return f"\n{item['position']}. Item {item['id']}"
    texts = [content.get("passage", ""), content["stem"]]
    texts += [option["text"] for option in content.get("options", ())]
    has_media = "audio" in content
    if content.get("format") == "html":
        from steelyard.formats.html_sanitizer import extract_plain_text

        has_media = has_media or any(re.search("<(img|audio|math)", text) for text in texts)
        texts = [extract_plain_text(text) for text in texts]
    passage, stem, *options = texts
    lines = ["", *([passage, ""] if passage else []), f"{item['position']}. {stem}"]
    lines += [f"   {number}) {text}" for number, text in enumerate(options, 1)]
    if units := content.get("units"):
        lines.append(f"   Answer in {units[0]}.")
    if has_media:
        lines.append("   (This item has a picture, sound or formula that only a browser shows.)")
    if deadline := item.get("deadline"):
        lines.append(f"   Answer by {deadline[11:19]} UTC.")
    return "\n".join(lines)


def _outcome(session: Session) -> str:
    result = session["result"] or {}
    facts = {
        "Session": session["id"],
        "Result": f"{result['status']} ({session['stop_reason']})",
        "Items": session["answered"],
        "Ability": result["theta"],
        "Standard error": result["se"],
        "Score": None if result.get("scaled_score") is None else f"{result['scaled_score']:g}",
        "Band": (result.get("band") or {}).get("name"),
        "Passed": {True: "yes", False: "no", None: None}[result.get("passed")],
    }
    return "\n".join(f"{k + ':':16}{printable(v)}" for k, v in facts.items() if v is not None)
