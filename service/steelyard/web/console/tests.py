"""Tests: defining them, following them, and exports."""

from flask import Response, request

from steelyard.api.routes.tests import export_responses, export_results
from steelyard.api.routing import Call, new_name
from steelyard.app.banks import bank_queries
from steelyard.app.designs import definitions
from steelyard.app.results import records
from steelyard.errors import Conflict, InvalidInput, PreconditionFailed
from steelyard.reports import live_plots
from steelyard.web.console import design_form
from steelyard.web.console.frame import paging, routes, show, show_again, signed_in
from steelyard.web.pages import link, see_other

_OFFERED_BANKS = 1000


@routes.get("/console/tests")
def test_list() -> Response:
    service, caller = signed_in()
    return show("tests.html", tests=definitions.page(service, caller.tenant, **paging()))


@routes.get("/console/tests/<test>")
def test(test: str) -> Response:
    service, caller = signed_in()
    found = definitions.get(service, caller.tenant, test)
    reach, target = found["reach"], (found["stop"] or {}).get("se")
    return show(
        "test.html",
        test=found,
        reach=reach and live_plots.plot_attainable_precision(reach, target),
        sessions=records.page_of_test(service, caller.tenant, test, **paging()),
    )


def _form_context() -> dict[str, object]:
    service, caller = signed_in()
    names = [
        bank["id"] for bank in bank_queries.page(service, caller.tenant, None, _OFFERED_BANKS).items
    ]
    return {"banks": names, "groups": design_form.GROUPS, "labels": design_form.LABELS}


@routes.get("/console/define")
def define_form() -> Response:
    service, caller = signed_in()
    if name := request.args.get("test"):
        found = definitions.view(service, definitions.entry(service, caller.tenant, name))
        form = design_form.to_form(found["design"]) | {"version": str(found["version"])}
    else:
        form = design_form.blank(request.args.get("bank", ""))
    return show("define.html", form=form | {"test": name or ""}, **_form_context())


@routes.post("/console/define")
def define() -> Response:
    name, version = request.form.get("test", "").strip(), request.form.get("version", 0, type=int)
    try:
        definitions.define(
            *signed_in(), new_name(name), design_form.from_form(request.form), version
        )
    except (InvalidInput, Conflict) as fault:
        return show_again("define.html", fault, form=request.form, **_form_context())
    except PreconditionFailed:
        changed = "Someone has changed this test since you opened the form. Open it again."
        clash = Conflict(
            changed if version else f"A test named {name!r} exists. Choose another name."
        )
        return show_again("define.html", clash, form=request.form, **_form_context())
    return see_other(link(".test", test=name))


@routes.get("/console/tests/<test>/<any(results, responses):kind>.csv")
def test_file(test: str, kind: str) -> Response:
    export = export_results if kind == "results" else export_responses
    response: Response = export(Call(*signed_in(), request.environ, 0), test)
    return response
