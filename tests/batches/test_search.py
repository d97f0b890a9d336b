import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from dashboard.batches import queueing, search, search_query, store, words
from dashboard.batches.upkeep import recompare
from dashboard.common.db import is_sqlite, query
from dashboard.runtime import indexing
from dashboard.work import queue
from dashboard.work.models import Job
from tests.support.records import diverse
from tests.support.server import eventually

TEXTS = {
    "news": "วันนี้มีข่าวดีจากกรุงเทพมหานคร",
    "white": "แมวสีขาวนอนอยู่",
    "beijing": "他在北京大学学习Python编程。",
    "scattered": "北京很大，东京大楼，大学很多。",
    "coffee": "毎朝コーヒーを飲みます。",
    "seoul": "서울은 한국의 수도입니다. Django를 씁니다.",
    "apart": unicodedata.normalize("NFD", "부산에서 만나요"),
    "party": "Shipped!🎉 Nice👍🏽 ❤️ 🇩🇪",
    "plain": "Shipped, in Zürich.",
    "signs": 'Use:\nC++ or 用C#写; pi is 3.14. Don’t\n  stop, ÉLAN vital: {"k": "v"} C:\\tmp 5%',
    "no signs": "Plan c: 14 of 3, abc++ and 23.14 or 3.141. Stop, don t; vital élan k v tmp 5",
}
SEARCHES = {
    "ข่าว": ["news"],
    "ขาว": ["white"],
    "กรุงเทพ": ["news"],
    "北京": ["beijing", "scattered"],
    "北京大学": ["beijing"],
    "北京 大学": ["beijing", "scattered"],
    "京北": [],
    "楼": ["scattered"],
    "python 编程": ["beijing"],
    "コーヒー": ["coffee"],
    "서울": ["seoul"],
    "django": ["seoul"],
    "부산": ["apart"],
    "🎉": ["party"],
    "👍": ["party"],
    "❤": ["party"],
    "🇩🇪": ["party"],
    "🇪🇩": [],
    "shipped": ["party", "plain"],
    "shipped 😀": [],
    "ZÜRICH": ["plain"],
    "ship": [],
    "14 3": ["no signs", "signs"],
    **{text: ["signs"] for text in ("c++", "C#", "3.14", "5%", "c:\\TMP", '{"k": "v"}')},
    **{text: ["signs"] for text in ('"don\'t stop"', "“élan vital” pi", '"pi is" c++')},
    '"is pi"': [],
    '"stop': [],
    "narwhal": ["own prompt"],
    '"a narwhal" 鲸鱼': ["own prompt"],
}


def found(api, text):
    return sorted(batch["source_id"] for batch in api.get("batches", q=text)["results"])


def send_texts(api):
    api.send(*(diverse(id=name, phase_responses=[text, "b", "c"]) for name, text in TEXTS.items()))
    asked = [{"role": "user", "content": "Be a narwhal, 一条鲸鱼"}]
    phases = [{"response": "a", "prompt": asked}, "b", {"response": "d", "prompt": "Be"}]
    api.send(diverse(id="own prompt", phase_responses=phases))


def index_as_release_1_0(project, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(words, "fragments", lambda text: set())
        patch.setattr(search, "_own_prompts", lambda found: "")
        search.catch_up(project)
    queue.add(Job.REINDEX, project)


def terms_left():
    if not is_sqlite():
        return query("SELECT words FROM batches_search")
    query("CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, batches_search, row)")
    return query("SELECT term FROM temp.terms")


@pytest.mark.parametrize("few", [0, search_query.FEW_MATCHES])
def test_words_are_found_in_any_script_before_and_after_indexing(
    api, other_api, project, monkeypatch, few
):
    monkeypatch.setattr(search_query, "FEW_MATCHES", few)
    send_texts(api)
    other_api.send(diverse(id="other's", prompt=" ".join(TEXTS.values())))
    assert {text: found(api, text) for text in SEARCHES} == SEARCHES
    assert queueing.count(Job.SEARCH, project) == len(TEXTS) + 1
    for each in type(project).objects.all():
        search.catch_up(each)
    assert {text: found(api, text) for text in SEARCHES} == SEARCHES


def test_the_old_index_goes_on_working_until_the_worker_has_renewed_it(api, project, monkeypatch):
    monkeypatch.setattr(recompare, "STEP", 2)
    send_texts(api)
    index_as_release_1_0(project, monkeypatch)
    assert (found(api, "北京大学"), found(api, "서울은")) == (["beijing"], ["seoul"])
    assert found(api, "ข่าว") == found(api, "narwhal") == []
    while recompare.advance_next():
        search.catch_up(project)
    assert not search_query.is_reindexing(project)
    assert {text: found(api, text) for text in SEARCHES} == SEARCHES


def test_deleting_leaves_no_term_of_either_release(api, project, monkeypatch):
    send_texts(api)
    index_as_release_1_0(project, monkeypatch)
    phases = [{"response": "a", "prompt": "Be a yak, 牦牛"}, "b", "c"]
    api.send(diverse(prompt=" ".join(TEXTS.values())), diverse(phase_responses=phases))
    search.catch_up(project)
    store.delete(project, list(project.batches.values_list("pk", flat=True)))
    assert terms_left() == []


def test_a_batch_is_found_by_either_id(api, other_api):
    entry = {"id": "1a2b3c4d", "timestamp": "2026-01-01", "choice": {"vendi_score": 2}}
    records = [diverse(id="Run/7 #1"), diverse(id="?!"), entry]
    ours = api.send(*records)[0]["id"]
    other_api.send(*records)
    assert found(api, ours) == found(api, " Run/7 #1 ") == ["Run/7 #1"]
    assert (found(api, "?!"), found(api, "1a2b3c4d")) == (["?!"], ["1a2b3c4d"])


def test_a_transaction_of_indexing_is_limited_by_its_terms(api, project, monkeypatch):
    monkeypatch.setattr(search, "TERMS_A_STEP", 40)
    sizes = []
    monkeypatch.setattr(search, "_insert", lambda documents: sizes.append(len(documents)))
    api.send(*[diverse()] * 5)
    indexing.step(project)
    assert (sizes, queueing.count(Job.SEARCH, project)) == ([2, 2, 1], 0)


def test_a_search_says_so_when_too_much_is_not_indexed_yet(api, monkeypatch):
    monkeypatch.setattr(search_query, "MOST_UNINDEXED", 1)
    api.send(diverse(), diverse())
    answer = api.client.get("/api/v1/batches?q=pointers")
    assert (answer.status_code, "catching up" in answer.json()["error"]) == (503, True)


def test_a_batch_that_is_replaced_while_it_is_split_is_indexed_as_it_ends_up(
    api, project, monkeypatch
):
    terms = search._terms

    def replace_meanwhile(texts):
        monkeypatch.undo()
        split = terms(texts)
        api.send(diverse(id="b1", prompt="zebra"))
        return split

    api.send({"id": "entry", "prompt": "yak", "choice": {"vendi_score": 2, "batch_id": "b1"}})
    monkeypatch.setattr(search, "_terms", replace_meanwhile)
    search.catch_up(project)
    assert not queueing.count(Job.SEARCH, project)
    assert (found(api, "zebra"), found(api, "yak")) == (["b1"], [])


@pytest.mark.skipif(is_sqlite(), reason="SQLite has one writer at a time")
@pytest.mark.django_db(transaction=True)
def test_ingest_does_not_wait_for_the_index_and_a_deletion_does(api, project, monkeypatch):
    def elsewhere(action):
        try:
            return action()
        finally:
            connection.close()

    def slow_insert(documents):
        monkeypatch.undo()
        search._insert(documents)
        pool.submit(elsewhere, lambda: api.send({"vendi_score": 2})).result(20)
        pool.submit(elsewhere, lambda: store.delete(project, list(documents)))
        eventually(lambda: query("SELECT 1 FROM pg_locks WHERE NOT granted"))

    api.send(diverse())
    monkeypatch.setattr(search, "_insert", slow_insert)
    with ThreadPoolExecutor(1) as pool:
        search.catch_up(project)
    assert (project.batches.count(), terms_left()) == (1, [])
