import gzip
import json
import tracemalloc

import pytest

from dashboard.common.errors import BadValue
from dashboard.transfer import formats
from dashboard.transfer.choices import Choices
from dashboard.transfer.sources import Source
from tests.transfer.conftest import batches, load, written

# Model-written: a task and two answers, and the name that the summary gives the encoding.
CZECH = ("Jmenujte nějakou barvu.", "Žlutá", "Červená, řekl bych.")
RUSSIAN = ("Назовите цвет.", "Синий", "Пожалуй, красный.")
FRENCH = ("Où êtes-vous ?", "Au café", "“À côté” – 5 €")
JAPANESE = ("色を一つ挙げてください。", r"\boxed{青} ~ です", "表は赤いです")
CHINESE = ("请说出一种颜色。", "蓝色", "我觉得是红色")
SHEETS = {
    "cp1250": (CZECH, "Windows-1250"),
    "cp1251": (RUSSIAN, "Windows-1251"),
    "cp1252": (FRENCH, "Windows-1252"),
    "shift_jis": (JAPANESE, "CP932"),
    "gbk": (CHINESE, "GB18030"),
    "utf-16": (JAPANESE, "UTF-16"),
    "utf-16-le": (RUSSIAN, "UTF-16-LE"),
    "utf-16-be": (CZECH, "UTF-16-BE"),
    "utf-8": (CHINESE, ""),
    "utf-8-sig": (FRENCH, ""),
}


def sheet(texts, before=()):
    return written([["prompt", "response_1", "response_2"], *before, texts])


def batch(texts):
    return (texts[0], [("student-1", texts[1]), ("student-2", texts[2])])


@pytest.mark.parametrize("encoding", SHEETS)
@pytest.mark.parametrize("before", [[], [["Go", "a " * 20_000, "b"]] * 8], ids=["early", "late"])
def test_a_sheet_is_read_in_its_encoding_which_is_named(project, encoding, before):
    texts, name = SHEETS[encoding]
    loaded = load(project, sheet(texts, before).encode(encoding))
    assert batches(project)[-1] == batch(texts)
    assert f"was read as {name} " in loaded.notes if name else "was read as" not in loaded.notes


def test_a_gzipped_sheet_is_too(project):
    load(project, gzip.compress(sheet(RUSSIAN).encode("cp1251")))
    assert batches(project) == [batch(RUSSIAN)]


def test_the_search_for_the_encoding_does_not_hold_the_file():
    data = sheet(RUSSIAN, [["Go", "a" * 1000, "b"]] * 20_000).encode("cp1251")
    formats.read(Source.of_bytes("first", sheet(RUSSIAN).encode("cp1251")).open(), Choices())
    tracemalloc.start()
    table = formats.read(Source.of_bytes("file", data).open(), Choices())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table.encoding == "cp1251"
    assert peak < len(data) / 4


@pytest.mark.parametrize(
    ("saved_as", "named"), [("cp850", "IBM850"), ("utf-8-sig", "UTF8"), ("utf-16", "utf-16-le")]
)
def test_the_user_can_name_the_encoding(project, saved_as, named):
    texts = ("Größe?", "groß", "très")
    load(project, sheet(texts).encode(saved_as), encoding=named)
    assert batches(project) == [batch(texts)]


def test_json_is_unicode_unless_the_user_says_otherwise(project):
    record = {"prompt": RUSSIAN[0], "phase_responses": RUSSIAN[1:]}
    data = json.dumps(record, ensure_ascii=False).encode("cp1251")
    assert load(project, data).counts == {"rejected": 1}
    load(project, data, encoding="windows-1251")
    assert batches(project) == [batch(RUSSIAN)]


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "utf-16", "idna"])
def test_a_named_encoding_that_does_not_fit_stores_nothing(project, encoding):
    loaded = load(project, sheet(RUSSIAN).encode("cp1251"), encoding=encoding)
    assert loaded.counts == {"rejected": 1}
    assert "encoding" in loaded.rejections[0]


@pytest.mark.parametrize("name", ["latin-99", "base64", "a\0"])
def test_what_is_no_encoding_is_refused(name):
    with pytest.raises(BadValue, match="is not an encoding"):
        Choices.parse(encoding=name)
