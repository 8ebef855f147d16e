"""Two platforms of the CAT binding: one keeps to its schema, and one writes as TAO does."""

import base64
import json
import re

from tests.flows import ok

BASE = "/ims/cat/v1p0"
_NCNAME = re.compile(r"[A-Za-z_][\w.-]*")
_DATE_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


def encoded(content):
    data = content.encode() if isinstance(content, str) else json.dumps(content).encode()
    return base64.b64encode(data).decode()


def prior_data(**pairs):
    return {"priorData": [{"key": key, "value": str(value)} for key, value in pairs.items()]}


def outcomes(answer):
    variables = answer["assessmentResult"]["testResult"]["outcomeVariables"]
    return {v["identifier"]: v["value"][0]["value"] if v["value"] else None for v in variables}


class Strict:
    """Reports each item once, and refuses an answer with a field too many or too few."""

    def __init__(self):
        self.results = []

    def section(self, configuration):
        return {"sectionConfiguration": encoded(configuration)}

    def session(self, **pairs):
        return prior_data(**pairs)

    def report(self, item, score, state):
        variable = {"identifier": "SCORE", "cardinality": "single", "baseType": "float"}
        result = {
            "identifier": item,
            "sequenceIndex": len(self.results) + 1,
            "datestamp": "2027-01-02T14:47:14Z",
            "sessionStatus": "final",
            "outcomeVariables": [{**variable, "value": [{"value": str(float(score))}]}],
        }
        self.results.append(result)
        return {"assessmentResult": {"itemResult": [result]}, "sessionState": state}

    def check(self, answer):
        assert answer["nextItems"].keys() == {"itemIdentifiers", "stageLength"}
        assert answer["nextItems"]["stageLength"] == len(answer["nextItems"]["itemIdentifiers"])
        if "sessionIdentifier" in answer:
            assert answer.keys() == {"sessionIdentifier", "nextItems", "sessionState"}
            assert _NCNAME.fullmatch(answer["sessionIdentifier"])
            return
        assert answer.keys() == {"assessmentResult", "nextItems", "sessionState"}
        result = answer["assessmentResult"]["testResult"]
        assert result.keys() == {"identifier", "datestamp", "outcomeVariables"}
        assert _NCNAME.fullmatch(result["identifier"])
        assert _DATE_TIME.fullmatch(result["datestamp"])
        for variable in result["outcomeVariables"]:
            assert variable.keys() == {"identifier", "cardinality", "baseType", "value"}
            assert variable["cardinality"] == "single"
            assert variable["baseType"] in ("float", "string", "boolean")
            assert all(isinstance(value["value"], str) for value in variable["value"])


class Tao(Strict):
    """The bodies that TAO's library (lib-test-cat 2.4.0) writes: all results so far, every time."""

    def section(self, configuration):
        return {"qtiMetadata": "", "qtiUsagedata": "", **super().section(configuration)}

    def session(self, **pairs):
        return prior_data(initialEstimatedAbility="0.0", **pairs)

    def report(self, item, score, state):
        value = {"baseType": "FLOAT", "value": score}
        self.results.append(
            {
                "identifier": item,
                "datestamp": "2027-01-02T14:47:14+0000",
                "sessionStatus": "FINAL",
                "outcomeVariables": [{"identifier": "SCORE", "cardinality": 0, "value": [value]}],
            }
        )
        context = {"sourcedId": None, "sessionIdentifiers": []}
        result = {"context": context, "itemResult": list(self.results)}
        return {"assessmentResult": result, "sessionState": state}

    def check(self, answer):
        assert answer["sessionState"]
        assert isinstance(answer["nextItems"]["itemIdentifiers"], list)
        result = answer.get("assessmentResult", {}).get("testResult", {})
        for variable in result.get("outcomeVariables", ()):
            assert all("baseType" in value for value in variable["value"])


def create_section(api, body):
    return (
        f"{BASE}/sections/" + ok(api.post(f"{BASE}/sections", json=body), 201)["sectionIdentifier"]
    )


class Run:
    """One session, as a platform drives it."""

    def __init__(self, api, section, platform=None, **pairs):
        self.api, self.platform = api, platform or Strict()
        self.answer = ok(api.post(f"{section}/sessions", json=self.platform.session(**pairs)), 201)
        self.platform.check(self.answer)
        self.id = self.answer["sessionIdentifier"]
        self.path = f"{section}/sessions/{self.id}"

    @property
    def item(self):
        return next(iter(self.answer["nextItems"]["itemIdentifiers"]), None)

    def report(self, score):
        return self.platform.report(self.item, score, self.answer["sessionState"])

    def post(self, body):
        return self.api.post(f"{self.path}/results", json=body)

    def submit(self, body):
        self.answer = ok(self.post(body), 201)
        self.platform.check(self.answer)
        return self.answer

    def steps(self):
        return ok(self.api.get(f"/v1/sessions/{self.id}/record"))["steps"]
