"""The judge and the embeddings endpoint get their own keys, and nobody else gets those."""

import pytest

from dashboard.judge import source
from dashboard.judge.question import Asker
from dashboard.meaning.embedder import EmbedderUnavailable
from dashboard.meaning.endpoint import EndpointEmbedder
from diversity.chat import ChatError
from tests.library.servers import ChatStub


@pytest.mark.parametrize("key", ["", "its-own"])
@pytest.mark.parametrize("status", [302, 307])
def test_no_other_key_is_sent_and_no_redirect_is_followed(chat, monkeypatch, key, status):
    named = ChatStub().start()
    named.respond = lambda request: (status, b"", {"Location": chat.url})
    monkeypatch.setenv("OPENAI_API_KEY", "sk-of-openai")
    monkeypatch.setenv(source.KEY, key)
    with pytest.raises(ChatError):
        Asker(source.Source(named.url, "wise")).is_same("?")
    with pytest.raises(EmbedderUnavailable):
        EndpointEmbedder(named.url, "small", key).embed(["a"])
    named.stop()
    sent = [request.headers["Authorization"] for request in named.requests]
    assert (sent, chat.requests) == ([f"Bearer {key}" if key else None] * 2, [])
