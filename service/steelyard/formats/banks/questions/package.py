"""A QTI package: a ZIP file whose manifest lists items, tests and usage data."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial
from xml.etree.ElementTree import Element

from steelyard.errors import InvalidInput, TooLarge
from steelyard.formats.banks.bank_file import BankFile, Skipped, Unsupported, parse_tags
from steelyard.formats.banks.joining import join_parameters
from steelyard.formats.banks.questions import canvas, qti
from steelyard.formats.banks.questions.question import Html, QuestionSource, collect_items
from steelyard.formats.banks.usage_data import parse_usage_data
from steelyard.formats.safe_xml import MAX_TAGS, count_tags, decode_xml, parse_xml
from steelyard.formats.tables.table_reader import format_name_list, truncate_text
from steelyard.formats.zip_archive import Archive

_MANIFEST = "imsmanifest.xml"
_FILE_BASE = re.compile(r"^(?:\$|%24)IMS[-_]CC[-_]FILEBASE(?:\$|%24)/?")
_VERSIONS = {"v1p2": "canvas-qti-1.2", "v2p": "qti-2", "v3p": "qti-3"}


def read_package(archive: Archive) -> BankFile:
    manifests = [name for name in archive.members if posixpath.basename(name) == _MANIFEST]
    if not manifests:
        raise InvalidInput(
            f"This ZIP file is neither an xlsx workbook nor a QTI package: it has no {_MANIFEST}, "
            f"only {format_name_list(archive.members, 5) or 'nothing'}. "
            "Extract it, or save as xlsx or CSV."
        )
    package = _Package(archive, min(manifests, key=len))
    bank = collect_items(package.bank, package.iterate_sources())
    if bank_ids := package.list_missing_banks():
        bank.warnings.append(canvas.MISSING_BANKS_WARNING.format(format_name_list(bank_ids)))
    for parameters in package.iterate_usage_data():
        bank = join_parameters(bank, parameters)
    return bank


class _Package:
    def __init__(self, archive: Archive, manifest: str) -> None:
        self._archive, self._manifest = archive, manifest
        self.bank = BankFile("qti-2")
        self._documents: dict[str, Element] = {}
        self._parsed_paths: set[str] = set()
        self._tag_count = 0
        for resource in self._parse_member(manifest, _MANIFEST).iter("resource"):
            resource_type = resource.get("type", "")
            first_file = resource.find("file")
            link = resource.get("href") or (
                "" if first_file is None else first_file.get("href", "")
            )
            if resource_type.startswith("imsqti_") or link.endswith(".xml.qti"):
                versions = (name for marker, name in _VERSIONS.items() if marker in resource_type)
                self.bank.dialect = next(versions, _VERSIONS["v1p2"])
                self._load_resource(link)
        # Canvas lists a quiz's full copy only as an additional file of another resource.
        for member_path in archive.members:
            if member_path.endswith(".xml.qti"):
                self._parse_document(member_path)
        tests = [path for path, root in self._documents.items() if root.tag == "assessmentTest"]
        # Delivery platforms, and therefore usage data, use the item's identifier in the test.
        self._references = {
            archive.find(reference.get("href", ""), test): reference
            for test in (tests if len(tests) == 1 else [])
            for reference in self._documents[test].iter("assessmentItemRef")
        }
        for test in tests:
            for reference in self._documents[test].iter("qtiUsagedataRef"):
                path = archive.find(reference.get("href", ""), test)
                if path and archive.members[path].file_size:
                    self._documents[path] = self._parse_member(path, path)

    def _load_resource(self, link: str) -> None:
        path = self._archive.find(link, self._manifest)
        if path is None:
            reason = "The file is listed in the manifest but missing from the package."
            self.bank.skipped.append(Skipped(truncate_text(link, 200), None, reason))
        else:
            self._parse_document(path)

    def _parse_document(self, path: str) -> None:
        if path not in self._parsed_paths:
            self._parsed_paths.add(path)
            try:
                self._documents[path] = self._parse_member(path, "The file")
            except InvalidInput as error:
                self.bank.skipped.append(Skipped(path, None, str(error)))

    def _parse_member(self, path: str, name: str) -> Element:
        """Parse `path`. All trees stay in memory, so MAX_TAGS applies to the sum over members."""
        text = decode_xml(self._archive.read(path))
        self._tag_count += count_tags(text)
        if self._tag_count > MAX_TAGS:
            raise TooLarge(f"The package has more than {MAX_TAGS:,} XML tags.")
        return parse_xml(text, name)

    def iterate_sources(self) -> Iterator[QuestionSource]:
        for path, root in self._documents.items():
            if root.tag == "assessmentItem":
                yield self._build_source(path, root)
        quizzes = {
            path: root for path, root in self._documents.items() if root.tag == "questestinterop"
        }
        yield from canvas.iterate_sources(quizzes, self._read_file)

    def _build_source(self, path: str, root: Element) -> QuestionSource:
        passage, stimulus_path = None, None
        if len(links := root.findall("assessmentStimulusRef")) == 1:
            stimulus_path = self._archive.find(links[0].get("href", ""), path)
            stimulus = self._documents.get(stimulus_path or "")
            if (
                stimulus_path
                and stimulus is not None
                and (body := stimulus.find("stimulusBody")) is not None
            ):
                try:
                    passage = Html(
                        qti.serialize_content(body), partial(self._read_file, stimulus_path)
                    )
                except Unsupported:
                    passage = None
        source = qti.build_item_source(root, path, partial(self._read_file, path), passage)
        if stimulus_path:
            source.question.fields["set"] = links[0].get("identifier") or stimulus_path
        if (reference := self._references.get(path)) is not None:
            source.question.id = reference.get("identifier") or source.question.id
            if tags := parse_tags(reference.get("category", "").split()):
                source.question.fields["tags"] = tags
        return source

    def _read_file(self, base_path: str, reference: str) -> bytes | None:
        candidates = [(reference, base_path), (reference, self._manifest)]
        if (relative_path := _FILE_BASE.sub("", reference)) != reference:
            candidates = [
                (f"web_resources/{relative_path}", self._manifest),
                (relative_path, self._manifest),
            ]
        path = next(
            filter(None, (self._archive.find(*candidate) for candidate in candidates)), None
        )
        return None if path is None else self._archive.read(path)

    def list_missing_banks(self) -> list[str]:
        roots = self._documents.values()
        present_ids = {bank.get("ident") for root in roots for bank in root.iter("objectbank")}
        return sorted(
            {name for root in roots for name in canvas.find_referenced_banks(root)} - present_ids
        )

    def iterate_usage_data(self) -> Iterator[BankFile]:
        test_ids_by_item_id = {
            self._documents[path].get("identifier"): reference.get("identifier")
            for path, reference in self._references.items()
            if path in self._documents
        }
        test_item_ids = set(test_ids_by_item_id.values())
        for root in self._documents.values():
            if root.tag == "usageData" and (parameters := parse_usage_data(root)).items:
                for item in parameters.items:
                    if item["id"] not in test_item_ids:
                        item["id"] = test_ids_by_item_id.get(item["id"], item["id"])
                yield parameters
