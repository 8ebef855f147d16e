"""Question table headers in the player's languages, as `normalize_column_name` returns them."""

import unicodedata


def _list_spellings(names: str) -> tuple[str, ...]:
    """List each name as given, without accents, and with umlauts as ae, oe and ue."""
    umlauts = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
    spellings = []
    for name in names.split():
        letters = unicodedata.normalize("NFD", name)
        unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
        spellings += [name, unaccented, name.translate(umlauts)]
    return tuple(dict.fromkeys(spellings))


# The first matching name wins, so names that may denote a question number come last.
STEMS = _list_spellings("fragetext fragestellung aufgabentext énoncé intitulé enunciado 题干")
QUESTIONS = _list_spellings("frage aufgabe pregunta 题目 问题 السؤال سؤال")
KEYS = _list_spellings("""
    richtigeantwort richtigeantworten korrekteantwort lösungsschlüssel schlüssel
    bonneréponse bonnesréponses réponsecorrecte réponseattendue clé
    respuestacorrecta respuestascorrectas opcióncorrecta clave 正确答案 الإجابةالصحيحة
    antwort réponse respuesta 答案 الإجابة الجواب
    lösung richtig korrekt corrigé solución correcta
""")
OPTIONS = _list_spellings("antwort auswahl réponse choix proposition respuesta opción 选项")
DISTRACTORS = _list_spellings("""
    falscheantwort falsch distraktor mauvaiseréponse réponseincorrecte réponsefausse distracteur
    respuestaincorrecta opciónincorrecta incorrecta 错误答案 干扰项 إجابةخاطئة
""")
PASSAGES = _list_spellings("lesetext textpassage pasaje 材料")
FEEDBACK = _list_spellings("rückmeldung rétroaction retroalimentación 反馈")
TYPES = _list_spellings("typ fragetyp typedequestion tipo tipodepregunta 题型 النوع")
TOLERANCES = _list_spellings("toleranz tolérance tolerancia 容差")
UNITS = _list_spellings("einheit unité unidad 单位 الوحدة")
LANGUAGES = _list_spellings("sprache langue idioma lengua 语言 اللغة")
DIFFICULTIES = _list_spellings(
    "schwierigkeit schwierigkeitsgrad difficulté dificultad 难度 الصعوبة"
)
IDS = _list_spellings("kennung identifiant identificador código")
TAGS = _list_spellings("""
    thema kategorie fach kapitel stufe thème catégorie matière chapitre niveau
    tema categoría materia capítulo nivel
""")

# Values of the type column.
TEXT_TYPES = _list_spellings("freitext texte texto")
SHORT_ANSWER_TYPES = _list_spellings("kurzantwort réponsecourte respuestacorta")
NUMERIC_TYPES = _list_spellings("zahl numerisch nombre numérique número numérico numérica")
CHOICE_TYPES = _list_spellings("einfachauswahl mehrfachauswahl qcm qcu opciónmúltiple")
