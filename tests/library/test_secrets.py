"""Where keys and tokens go, and where they never show."""

import pytest

from diversity.chat import ChatError, ChatModel, Student
from diversity.common.secrets import is_for_openai_key
from diversity.reporter import Reporter
from tests.library.test_chat import KEY


def ask(url):
    return ChatModel(url, {"a": Student("m")}, retries=0)("a", "- hi", 0)


def secrets_at(server):
    return {request.headers["Authorization"] for request in server.requests}


@pytest.mark.parametrize(
    ("url", "is_meant"),
    [
        ("https://api.openai.com/v1", True),
        (" https://API.OpenAI.com:443/v1", True),
        ("https://eu.api.openai.com/v1", True),
        ("https://gateway.example:443/other", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://notapi.openai.com/v1", False),
        ("https://other.example/api.openai.com", False),
        ("http://gateway.example/v1", False),
        ("https://gateway.example:8443/v1", False),
        ("", False),
    ],
)
def test_which_addresses_the_default_key_is_for(monkeypatch, url, is_meant):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.example/v1")
    assert is_for_openai_key(url) is is_meant


def test_another_host_gets_no_default_key_and_its_refusal_says_why(chat, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    chat.script = [(401, {"error": "no key"})]
    with pytest.raises(ChatError, match=r"not for this host.*--api-key-env.*no key"):
        ask(chat.url)
    assert secrets_at(chat) == {None}


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_the_default_key_goes_to_its_base_url_and_follows_no_redirect(
    chat, dashboard, monkeypatch, status
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{chat.url}/v1")
    chat.script = [(status, b"", {"Location": dashboard.url})]
    with pytest.raises(ChatError, match="not followed"):
        ask(chat.url)
    assert (secrets_at(chat), dashboard.requests) == ({f"Bearer {KEY}"}, [])


@pytest.mark.parametrize("status", [307, 404])
def test_a_key_in_the_address_is_in_no_error(chat, status):
    chat.respond = lambda request: (status, {"error": request.path}, {"Location": request.path})
    with pytest.raises(ChatError, match="/chat/completions") as failure:
        ask(f"{chat.url}?key={KEY}")
    assert KEY not in str(failure.value)


@pytest.mark.parametrize("home", ["this", "other", "none"])
def test_the_default_token_goes_to_no_other_dashboard(dashboard, chat, spool, monkeypatch, home):
    monkeypatch.setenv("DIVERSITY_TOKEN", KEY)
    monkeypatch.setenv("DIVERSITY_URL", {"this": dashboard.url, "other": chat.url}.get(home, ""))
    with Reporter(dashboard.url, spool_dir=spool) as reporter:
        reporter.report({"vendi_score": 2})
    assert secrets_at(dashboard) == {None if home == "other" else f"Bearer {KEY}"}
