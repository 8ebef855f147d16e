"""The fields of a question's form, from a POST body or from the URL that retries it."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import Any, NamedTuple, Self

from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import BadRequest

from steelyard.schemas.sessions import MAX_ANSWER


class AnswerForm(NamedTuple):
    """`is_confirmed` is true if the examinee has seen how the typed number is parsed."""

    position: int
    action: str | None
    answers: list[str]
    is_confirmed: bool

    @property
    def typed_text(self) -> str:
        return self.answers[0][:MAX_ANSWER] if self.answers else ""

    @classmethod
    def parse_body(cls, body: MultiDict[str, str]) -> Self:
        position = body.get("position", 0, type=int)
        is_confirmed = body.get("confirmed") == body.get("answer", "")
        return cls(position, body.get("action"), body.getlist("answer"), is_confirmed)

    @classmethod
    def parse_query(cls, query: MultiDict[str, str]) -> Self:
        try:
            answers = [urlsafe_b64decode(text).decode() for text in query.getlist("answer")]
        except ValueError as error:
            raise BadRequest("The parameter answer is not base64url-encoded UTF-8.") from error
        position = query.get("position", 0, type=int)
        return cls(position, query.get("action"), answers, "confirmed" in query)

    def build_query(self) -> dict[str, Any]:
        """With base64, unlike percent-encoding, MAX_ANSWER characters fit an 8 KB request line."""
        texts = (answer[: MAX_ANSWER + 1] for answer in self.answers)
        return {
            "position": self.position,
            "action": self.action,
            "answer": [urlsafe_b64encode(text.encode()).decode() for text in texts],
            "confirmed": 1 if self.is_confirmed else None,
        }
