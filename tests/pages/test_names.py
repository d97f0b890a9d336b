import re

from dashboard.alerts import engine
from dashboard.runtime import indexing
from tests.pages.support import figures, words
from tests.support.records import collapsed, diverse


def test_no_page_shows_the_name_that_stands_for_no_domain_or_no_run(api, project, superuser):
    kinds = [diverse(domain="named", run="named", step=1), diverse(step=1), collapsed(step=2)]
    sent = api.send(*(each | {"prompt": f"Task {n}"} for n in range(4) for each in kinds))
    engine.evaluate(project)
    indexing.catch_up(project)
    pages = ["", "batches/", "tasks/", "repeats/", "students/", "compare/", "runs/", "alerts/"]
    pages += ["settings/comparing/", "settings/meaning/"]
    pages += [f"{page}?domain=_default" for page in pages]
    pages += ["runs/?run=_default&run=named", "repeats/?run=_default", "settings/rules/"]
    pages += [f"compare/?dimension={name}" for name in ("domain", "run", "step")]
    pages += [f"batches/{sent[1]['id']}/", f"alerts/{api.get('alerts')['results'][0]['id']}/"]
    raw = {}
    for page in pages:
        answer = superuser.get(f"/p/default/{page}")
        assert answer.status_code == 200, page
        traces = [trace for figure in figures(answer).values() for trace in figure["data"]]
        drawn = [(trace.get("name"), trace.get("hovertext")) for trace in traces]
        # In a command or an address, it is the name to use.
        if found := re.findall(r".{0,40}(?<!=)_default", f"{words(answer)} {drawn}"):
            raw[page] = found
    assert raw == {}


def test_a_rule_for_batches_without_a_domain_is_set_up_by_the_name_that_is_shown(
    api, project, owner
):
    api.send(diverse())
    page = owner.get("/p/default/settings/rules/new/count/")
    assert '<option value="(no domain)">' in page.text
    fields = [*page.context["form"], *page.context["condition_form"]]
    typed = {each.name: each.value() or "" for each in fields} | {"domain": "(no domain)"}
    owner.post("/p/default/settings/rules/new/count/", typed)
    rule = project.rules.get(domain="_default")
    for address in (f"rules/{rule.pk}/", "rules/"):
        assert "_default" not in owner.get(f"/p/default/settings/{address}").text


def test_a_tasks_batches_show_their_modes_though_they_have_no_domain(api, superuser):
    api.send(*(diverse(task_id="one", mode=mode) for mode in ("shared", "isolated")))
    page = superuser.get("/p/default/batches/?task_id=one")
    assert re.findall(r'"muted">(shared|isolated)<', page.text) == ["isolated", "shared"]
