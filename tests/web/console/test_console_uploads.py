from tests.uploading import (
    CAPITALS,
    apply_estimates,
    build_sheet,
    read_items,
    upload_file,
)
from tests.web.examples import words


def submit_upload(console, sheet, **fields):
    form = {"bank": "bank", "mode": "replace", **fields}
    return console.post("/console/upload", form, files={"file": ("bank.csv", sheet.encode())})


def test_upload_page_lists_changes_and_stale_values(api, service, console):
    upload_file(api, build_sheet(b=0))
    apply_estimates(service, ["q1"], 1.0)
    text = words(submit_upload(console, build_sheet(b=0).replace("Peru?", "Perú?")))
    assert "Added 0 Changed 1 Unchanged 3" in text
    assert "q0 content.stem" in text
    assert "Old Which city is the capital of Peru? Lima | Cusco | Arequipa Lima" in text
    assert "New Which city is the capital of Perú?" in text
    assert "q1 parameters Kept" in text


def test_forced_upload_is_undone_from_the_versions_page(api, console):
    upload_file(api, build_sheet())
    expected, sheet = read_items(api), build_sheet(CAPITALS[:1])
    assert "would be refused" in words(submit_upload(console, sheet, dry_run="true"))
    response = submit_upload(console, sheet)
    assert (response.status_code, "Item 'q3'" in words(response)) == (409, True)
    assert "Discarded: 3" in words(submit_upload(console, sheet, force="true"))
    path = "/console/banks/bank/versions"
    assert path in console.get("/console/banks/bank").text
    assert "Restore version 1" in console.get(path).text
    assert console.post(path, {"version": 1, "expected_version": 1}).status_code == 412
    restored = console.post(path, {"version": 1, "expected_version": 2})
    assert "Version 1 is restored" in words(restored)
    assert read_items(api) == expected
    restored = console.post(path, {"version": 2, "expected_version": 3})
    assert "lacks them: q1, q2, q3." in words(restored)
