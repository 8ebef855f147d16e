"""Bank file import and export. The format is detected from the content, not the file name."""

import re
from dataclasses import replace

from steelyard.errors import InvalidInput
from steelyard.formats.banks.bank_csv import write_csv
from steelyard.formats.banks.bank_file import BankFile, BankOptions, build_bank_error
from steelyard.formats.banks.generated_ids import assign_digest_ids
from steelyard.formats.banks.joining import join_parameters
from steelyard.formats.banks.json_bank import read_json_bank
from steelyard.formats.banks.parameters import flexmirt, winsteps
from steelyard.formats.banks.parameters.dialects import READERS, read_parameter_table
from steelyard.formats.banks.questions import canvas, qti
from steelyard.formats.banks.questions.aiken import read_aiken
from steelyard.formats.banks.questions.gift import read_gift
from steelyard.formats.banks.questions.moodle_xml import read_moodle_xml
from steelyard.formats.banks.questions.package import read_package
from steelyard.formats.banks.questions.question import collect_items
from steelyard.formats.banks.usage_data import parse_usage_data
from steelyard.formats.safe_xml import get_declared_encoding, parse_xml
from steelyard.formats.tables.grid import parse_text_grid
from steelyard.formats.tables.header import count_known_names
from steelyard.formats.tables.table_reader import (
    build_table,
    format_name_list,
    reject_unsupported_formats,
    truncate_text,
)
from steelyard.formats.tables.workbook import is_workbook, read_workbook_grid
from steelyard.formats.text import decode_text, decompress_gzip, normalize_text, split_lines
from steelyard.formats.zip_archive import Archive, is_archive

__all__ = ["DIALECTS", "BankFile", "BankOptions", "parse_bank", "read_bank", "write_csv"]

DIALECTS = (*READERS, "flexmirt", "gift", "aiken")
"""Values of the `dialect` option. JSON, XML and packages are detected unambiguously."""

MAX_BANK_BYTES = 256 * 2**20
MAX_BANK_ROWS = 1_100_000
"""Includes empty rows, because a spreadsheet may save all 1,048,576 rows."""
# Also matches after a comment or a code fence, so that a JSON syntax error is reported.
_JSON = re.compile(r"""\s*+(?:(?://|#|```).*\n\s*+)?(?:\{\s*+(?:["'}]|$)|\[\s*+(?:[{\[\]"]|$))""")
_XML = re.compile(r"\s*<(?:[?!]|(?:\w+:)?(?:quiz|quest|assessment|qti-|usageData|manifest|html))")
_GIFT = re.compile(
    r"^(?:::|\$CATEGORY:)|\{\s{0,99}(?:[=~#}]|(?:T|F|TRUE|FALSE) ?[#}])", re.MULTILINE
)
_AIKEN = re.compile(r"^ ?[B-Z][.)].{0,2000}\n\s{0,9}ANSWER ?:", re.MULTILINE | re.IGNORECASE)


def read_bank(
    data: bytes, options: BankOptions | None = None, parameters: bytes | None = None
) -> BankFile:
    """Read items, joined by id to a second file's `parameters` if that is given.

    Items are not validated; `app.banks.file_validation.load_bank` validates them.
    """
    bank = parse_bank(data, options, parameters)
    if bank.faults:
        raise build_bank_error(
            bank, [bank.error(index, message) for index, message in bank.faults.items()]
        )
    return bank


def parse_bank(
    data: bytes, options: BankOptions | None = None, parameters: bytes | None = None
) -> BankFile:
    """Like `read_bank`, but store row errors on the result, to report with validation errors."""
    options = options or BankOptions()
    if parameters is None:
        bank = _parse_file(data, options)
    else:
        is_table_dialect = options.dialect in (*READERS, "flexmirt")
        detection_options = replace(options, dialect=None)
        questions = _parse_file(data, detection_options if is_table_dialect else options)
        bank = join_parameters(
            questions, _parse_file(parameters, options if is_table_dialect else detection_options)
        )
    assign_digest_ids(bank)
    bank.flush_item_warnings()
    return bank


def _parse_file(data: bytes, options: BankOptions) -> BankFile:
    data = decompress_gzip(data, MAX_BANK_BYTES)
    if is_archive(data):
        if not is_workbook(archive := Archive(data)):
            return read_package(archive)
        return read_parameter_table(
            build_table(read_workbook_grid(data, options.sheet, MAX_BANK_ROWS)), options
        )
    reject_unsupported_formats(data)
    warnings: list[str] = []
    bank = _parse_text(
        decode_text(data, options.encoding or get_declared_encoding(data), warnings), options
    )
    bank.warnings[:0] = warnings
    return bank


def _parse_text(text: str, options: BankOptions) -> BankFile:
    if _JSON.match(text):
        return read_json_bank(text)
    if _XML.match(text):
        return _parse_xml(text, options)
    prefix = "\n".join(split_lines(text[:200_000]))
    dialect = options.dialect or _detect_text_dialect(prefix)
    if dialect == "gift":
        return read_gift(text, options)
    if dialect == "aiken":
        return read_aiken(text)
    if dialect == "flexmirt":
        return flexmirt.read_flexmirt(text)
    if winsteps.FIXED_WIDTH_HEADER.search(normalize_text(prefix)):
        return winsteps.read_fixed_width(text, options)
    return read_parameter_table(build_table(parse_text_grid(text, MAX_BANK_ROWS)), options)


def _detect_text_dialect(prefix: str) -> str | None:
    """Return None for a table with a header, even if its cells match the GIFT pattern."""
    if flexmirt.FIRST_ROW.match(prefix):
        return "flexmirt"
    for dialect, pattern in (("aiken", _AIKEN), ("gift", _GIFT)):
        if match := pattern.search(prefix):
            preceding_lines = prefix[: match.start()].split("\n")[:-1]
            return None if any(map(_is_table_header, preceding_lines[:10])) else dialect
    return None


def _is_table_header(line: str) -> bool:
    return count_known_names(re.split(r"[,;\t|]", line)) > 1 and not line.startswith("//")


def _parse_xml(text: str, options: BankOptions) -> BankFile:
    root = parse_xml(text)
    if root.tag == "quiz":
        return read_moodle_xml(root, options)
    if root.tag == "usageData":
        return parse_usage_data(root)
    if root.tag == "assessmentItem":
        version = "qti-3" if "qti-assessment-item" in text else "qti-2"
        return collect_items(
            BankFile(version), [qti.build_item_source(root, "question 1", lambda _: None)]
        )
    if root.tag == "questestinterop":
        sources = canvas.iterate_sources({"": root}, lambda path, link: None)
        bank = collect_items(BankFile("canvas-qti-1.2"), sources)
        if bank_ids := sorted(canvas.find_referenced_banks(root)):
            bank.warnings.append(canvas.MISSING_BANKS_WARNING.format(format_name_list(bank_ids)))
        return bank
    if root.tag in ("manifest", "assessmentTest"):
        raise InvalidInput(
            f"XML with the root {root.tag!r} only references questions. Use the whole ZIP package."
        )
    raise InvalidInput(
        f"XML with the root {truncate_text(root.tag)!r} is not Moodle XML, a "
        "QTI item or QTI usage data."
    )
