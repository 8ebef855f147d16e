"""Small files in each format, written for these tests."""

import base64
import io
import zipfile

import pytest

from steelyard.app.banks.file_validation import load_bank
from steelyard.errors import InvalidInput

IMAGE_BYTES = b"\x89PNG not really"
IMAGE_URI = f"data:image/png;base64,{base64.b64encode(IMAGE_BYTES).decode()}"


def load_sample_bank(source, parameters=None, **options):
    data = source if isinstance(source, bytes) else source.encode()
    return load_bank(data, options, parameters and parameters.encode())


def get_rejection_message(source, parameters=None, **options):
    """Return the rejection's message and field errors as one string."""
    with pytest.raises(InvalidInput) as exc_info:
        load_sample_bank(source, parameters, **options)
    return "\n".join([str(exc_info.value), *(": ".join(error) for error in exc_info.value.errors)])


def get_correct_option_texts(item):
    content = item["content"]
    keys = [content["key"]] if content["type"] == "choice" else content["key"]
    return [option["text"] for option in content["options"] if option["id"] in keys]


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def extract_zip(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def build_workbook(**sheets):
    import openpyxl

    workbook_file = openpyxl.Workbook()
    workbook_file.remove(workbook_file.active)
    for name, rows in sheets.items():
        sheet = workbook_file.create_sheet(name)
        for row in rows:
            sheet.append(row)
    buffer = io.BytesIO()
    workbook_file.save(buffer)
    return buffer.getvalue()


def build_moodle_question(name, stem="Pick one.", kind="multichoice", body=None, files=""):
    body = body or (
        '<answer fraction="100"><text>yes</text></answer>'
        '<answer fraction="0"><text>no</text></answer>'
    )
    return (
        f'<question type="{kind}"><name><text>Question</text></name><idnumber>{name}</idnumber>'
        f'<questiontext format="html"><text><![CDATA[{stem}]]></text>{files}</questiontext>'
        f"{body}</question>"
    )


def build_moodle_file(name, content=IMAGE_BYTES):
    encoded = base64.b64encode(content).decode()
    return f'<file name="{name}" path="/" encoding="base64">{encoded}</file>'


def build_moodle_quiz(*questions):
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<quiz>{"".join(questions)}</quiz>'


CHOICES = """<choiceInteraction responseIdentifier="R" maxChoices="1"><prompt>Which?</prompt>
<simpleChoice identifier="right">Oak<feedbackInline>Well done</feedbackInline></simpleChoice>
<simpleChoice identifier="wrong">Fern</simpleChoice></choiceInteraction>"""
ENTRY = '<p>It is <textEntryInteraction responseIdentifier="R"/>.</p>'


def build_qti_item(name="i1", body=CHOICES, key=("right",), base="identifier", mapping="", rest=""):
    values = "".join(f"<value>{value}</value>" for value in key)
    cardinality = "multiple" if len(key) > 1 else "single"
    return (
        f'<assessmentItem xmlns="http://www.imsglobal.org/xsd/imsqti_v2p1" identifier="{name}">'
        f'<responseDeclaration identifier="R" cardinality="{cardinality}" baseType="{base}">'
        f"<correctResponse>{values}</correctResponse>{mapping}</responseDeclaration>"
        f"<itemBody>{body}</itemBody>{rest}</assessmentItem>"
    )


def build_usage_data(*statistics):
    entries = "".join(
        f'<ordinaryStatistic name="{name}"><targetObject identifier="{item}"/>'
        f"<value>{value}</value></ordinaryStatistic>"
        for item, name, value in statistics
    )
    return f"<usageData>{entries}</usageData>"


def build_qti_package(documents, media=(), kind="imsqti_item_xmlv2p1"):
    resources = "".join(f'<resource type="{kind}"><file href="{n}"/></resource>' for n in documents)
    manifest = f"<manifest><resources>{resources}</resources></manifest>"
    return build_zip({"imsmanifest.xml": manifest, **documents, **dict(media)})


CANVAS = """<questestinterop><objectbank ident="b"><item ident="c1" title="Question">
<itemmetadata><qtimetadatafield><fieldlabel>question_type</fieldlabel>
<fieldentry>multiple_choice_question</fieldentry></qtimetadatafield></itemmetadata>
<presentation><material><mattext texttype="text/html">&lt;p&gt;Which?&lt;/p&gt;</mattext></material>
<response_lid><render_choice>
<response_label ident="1"><material><mattext>a &lt; b</mattext></material></response_label>
<response_label ident="2"><material><mattext>a = b</mattext></material></response_label>
</render_choice></response_lid></presentation><resprocessing>
<respcondition><conditionvar><varequal>1</varequal></conditionvar></respcondition>
<respcondition><conditionvar><varequal>2</varequal></conditionvar>
<setvar action="Set" varname="SCORE">100</setvar></respcondition>
</resprocessing></item></objectbank></questestinterop>"""

GIFT = r"""$CATEGORY: $course$/top/Maths/Sums

// [id:g1] [tag:adpq_3] [tag:topic:sums]
::Sum::Is 1 + 1 \= 2?{=yes#Good ~no ~%50%maybe ####It is.}

::Pi::Pi is about {#3.141..3.142} or so.

::Tree::[markdown]Name a **tree**, \\(x\\).{=oak =el* =%50%bush}

::Sky::The sky is green.{F#Look up.#Right.}

::Odd::Which are odd?{~%50%1 ~%-100%2 ~%50%3}

::Pairs::Match.{=a -> 1 =b -> 2}
"""

AIKEN = "A. Lincoln was a <b>?\nA) lawyer\nB. sailor\nANSWER: A\n\nTwo?\nA) 1\nB) 2\nanswer: b\n"

WINSTEPS = """; ITEM  Reading  Jan 1 2027
;ENTRY MEASURE ST   COUNT    SCORE MODLSE NAME
     1    -.81  1   100.0     70.0    .13 First item
;    2    5.20  0   100.0      0.0   1.83 Too hard
;    3 9999.00 -3     0.0      0.0    .00 Deleted
"""
