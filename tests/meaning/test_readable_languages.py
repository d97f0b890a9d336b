import base64
import gettext
import random
from pathlib import Path

import django
import pytest

from dashboard.meaning import readable_languages
from dashboard.meaning.endpoint import EndpointEmbedder
from dashboard.meaning.method import Method
from tests.meaning import samples

# Django's translators supply the other languages.
MESSAGES = [
    "No file was submitted. Check the encoding type on the form.",
    "Enter a valid email address.",
    "Select a valid choice. That choice is not one of the available choices.",
]
chance = random.Random(1)
DATA = {
    "numbers": lambda: ", ".join(str(chance.randrange(1000)) for _ in range(7000)),
    "table": lambda: "\n".join(f"| {row} | {chance.random():.3f} |" for row in range(900)),
    "base64": lambda: base64.b64encode(chance.randbytes(9000)).decode(),
    "wrapped base64": lambda: base64.encodebytes(chance.randbytes(9000)).decode(),
    "hex": lambda: chance.randbytes(32).hex(),
    "dna": lambda: "".join(chance.choices("ACGT", k=900)),
}


def said_in(language):
    locales = Path(django.__file__).parent / "conf" / "locale"
    return [gettext.translation("django", locales, [language]).gettext(text) for text in MESSAGES]


@pytest.mark.parametrize("language", ["ja", "zh_Hans", "ko", "ru", "ar", "th", "el"])
def test_the_english_model_does_not_read_other_scripts(model, language):
    assert Method(model).cannot_read(said_in(language)) == readable_languages.OTHER_SCRIPT


@pytest.mark.parametrize("language", ["es", "fr", "de", "pt", "it", "nl", "pl", "tr", "id"])
def test_the_english_model_does_not_read_other_languages(model, language):
    assert Method(model).cannot_read(said_in(language)) == readable_languages.OTHER_LANGUAGE


@pytest.mark.parametrize("language", ["ja", "es"])
def test_an_endpoint_is_given_any_language(endpoint, language):
    assert Method(EndpointEmbedder(endpoint.url, "any")).cannot_read(said_in(language)) == ""


@pytest.mark.parametrize("kind", DATA)
def test_no_model_reads_data(kind):
    assert (
        readable_languages.why_unreadable([DATA[kind]() for _ in range(3)], None)
        == readable_languages.DATA
    )


def test_a_sentence_at_each_end_does_not_make_a_table_prose():
    answers = [f"{MESSAGES[0]}\n{DATA['table']()}\n{MESSAGES[1]}" for _ in range(3)]
    assert readable_languages.why_unreadable(answers, None) == readable_languages.DATA


@pytest.mark.parametrize(
    "answers",
    [
        MESSAGES,
        *samples.LONG_PARAPHRASES.values(),
        ["1889", "31/03/1889"],
        ["👍", "👎"],
        ["Crème brûlée", "Coq au vin", "Île flottante"],
        ["Chimamanda Ngozi Adichie", "Wole Soyinka", "Chinua Achebe", "Buchi Emecheta"],
        ["In Japanese you would say ありがとう to thank a friend.", "Just say どうも to them."],
        ["flour, sugar, butter, eggs, milk", "rice, beans, onions, garlic, cumin"],
    ],
)
def test_english_is_read_even_with_names_figures_and_quotations(model, answers):
    assert Method(model).cannot_read(answers) == ""
