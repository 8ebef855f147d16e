"""The `steelyard bank` commands that talk to a running service."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from steelyard.cli import remote
from steelyard.cli.output import input_file, note, output_file, print_json

if TYPE_CHECKING:
    from steelyard_client import Client

MAX_DETAIL_LINES = 20


@click.argument("name", type=remote.NAME)
@click.argument("file", type=input_file)
@click.option("--add", is_flag=True, help="Keep the bank's other items.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and store nothing.")
@click.option("--force", is_flag=True, help="Go ahead although content or calibration is lost.")
@remote.remote
def push(client: Client, name: str, file: Path, as_json: bool, **options: Any) -> None:
    """Upload FILE as the bank NAME, changing the fields that it states.

    FILE is anything that `bank read` reads. Without --add it must hold all the bank's items.
    Running sessions keep the items they began with.
    """
    with remote.working("Uploading"):
        report = client.upload_bank(name, file, **options)
    for skipped in report["skipped"]:
        known_as = f" ({skipped['id']})" if skipped["id"] else ""
        note(f"Skipped {skipped['place']}{known_as}: {skipped['reason']}")
    for warning in report["warnings"]:
        note(f"Warning: {warning}")
    _print_merge_details(report)
    read = f"Read as {report['dialect']}, with {len(report['skipped']):,} skipped."
    kinds = ("added", "changed", "unchanged", "removed")
    changes = ", ".join(f"{len(report[kind]):,} {kind}" for kind in kinds)
    if not options["dry_run"]:
        outcome = _describe_bank(report)
    elif report["conflicts"] and not options["force"]:
        outcome = "The upload would be refused without --force. Nothing has changed."
    else:
        outcome = f"{report['item_count']:,} items would be stored. Nothing has changed."
    remote.show(report, as_json, f"{read} Items: {changes}. {outcome}")


def _print_merge_details(report: dict[str, Any]) -> None:
    texts = {change["id"]: _format_change(change) for change in report["changed_questions"]}
    sections = {
        "Changed": [
            f"{item_id}: {', '.join(fields)}{texts.get(item_id, '')}"
            # Questions first, since the lines are limited.
            for item_id, fields in sorted(
                report["changed_fields"].items(), key=lambda entry: entry[0] not in texts
            )
        ],
        "Renamed": [f"{old}: {new}" for old, new in report["renamed"].items()],
        "Stale": list(map(_format_notice, report["kept"])),
        "Conflict": list(map(_format_notice, report["conflicts"])),
    }
    for label, lines in sections.items():
        for line in lines[:MAX_DETAIL_LINES]:
            note(f"{label} {line}")
        if len(lines) > MAX_DETAIL_LINES:
            note(f"{label}: {len(lines) - MAX_DETAIL_LINES:,} more; --json lists them all.")


def _format_change(change: dict[str, Any]) -> str:
    lines = []
    for side in ("old", "new"):
        stem, options, key = (change[side][name] for name in ("stem", "options", "key"))
        text = f"{stem}{f' [{options}]' if options else ''} Key: {key}"
        lines.append(f"\n  {side}: {' '.join(text.split())}")
    return "".join(lines)


def _format_notice(notice: dict[str, Any]) -> str:
    return f"{notice['id'] or 'bank'}, {notice['field']}: {notice['detail']}"


def _describe_bank(bank: dict[str, Any]) -> str:
    counts = ", ".join(f"{count:,} {status}" for status, count in bank["counts"].items() if count)
    return f"The bank {bank['id']} is at version {bank['version']}: {counts}."


@click.command("versions")
@click.argument("name", type=remote.NAME)
@click.option("--delete-old", is_flag=True, help="First delete the old versions not in use.")
@remote.remote
def list_versions(client: Client, name: str, delete_old: bool, as_json: bool) -> None:
    """List the versions of the bank NAME that can be restored."""
    path = remote.path("banks", name, "versions")
    if delete_old:
        note(f"Deleted versions: {len(client.request('DELETE', path)['deleted']):,}.")
    columns = {"version": "version", "action": "action", "items": "item_count"}
    columns |= {"saved": "updated_at", "expires": "expires_at"}
    remote.show_list(client.pages(path), as_json, columns)


@click.command("restore")
@click.argument("name", type=remote.NAME)
@click.argument("version", type=click.IntRange(1))
@remote.remote
def restore_version(client: Client, name: str, version: int, as_json: bool) -> None:
    """Save VERSION of the bank NAME as its newest version."""
    bank = client.request("POST", remote.path("banks", name, "restore"), {"version": version})
    for item_id in bank["kept"]:
        note(f"Kept {item_id}: it was withdrawn or corrected after version {version}.")
    if removed := bank["removed"]:
        more = ", ... (--json lists them all)" * (len(removed) > MAX_DETAIL_LINES)
        shown = ", ".join(removed[:MAX_DETAIL_LINES])
        note(f"Removed, as version {version} lacks them: {shown}{more}.")
    remote.show(bank, as_json, f"Restored version {version}. {_describe_bank(bank)}")


@click.command()
@click.argument("name", type=remote.NAME)
@click.argument("file", type=output_file, required=False)
@click.option("--csv", "as_csv", is_flag=True, help="Write CSV, as for a FILE that ends in .csv.")
@click.option("--version", type=click.IntRange(1), help="Default: the newest.")
@remote.remote
def pull(
    client: Client, name: str, file: Path | None, as_csv: bool, version: int | None, as_json: bool
) -> None:
    """Download the bank NAME to FILE or standard output, fit to push again.

    JSON carries the bank's settings; CSV has only its items.
    """
    as_csv = as_csv or (file is not None and file.suffix.lower() == ".csv")
    if as_csv and as_json and file is None:
        raise click.UsageError("Standard output can be --csv or --json, not both.")
    query = {"format": "csv" if as_csv else "json", "version": version}
    with remote.downloaded(client, remote.path("banks", name, "export"), **query) as content:
        remote.save(content, file)
    if as_json and file:
        print_json({"id": name, "file": str(file)})


@click.command("list")
@remote.remote
def list_banks(client: Client, as_json: bool) -> None:
    """List the service's banks."""
    counts = {status: f"counts.{status}" for status in ("active", "trial", "retired")}
    columns = {"bank": "id", "version": "version", **counts, "updated": "updated_at"}
    remote.show_list(client.pages("/v1/banks"), as_json, columns)


@click.command()
@click.argument("name", type=remote.NAME)
@click.option("--force", is_flag=True, help="Delete its tests and their results too.")
@remote.remote
def delete(client: Client, name: str, force: bool, as_json: bool) -> None:
    """Delete the bank NAME from the service."""
    remote.delete(client, "banks", name, as_json, force=force)
