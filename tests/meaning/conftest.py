import os

import pytest

from dashboard.meaning import local, source
from dashboard.meaning.embedder import EmbedderUnavailable
from tests.meaning.endpoint_server import EmbeddingsServer


@pytest.fixture(scope="session")
def model():
    if not source.has_local_packages():
        pytest.skip("the semantic extra is not installed")
    try:
        return local.LocalEmbedder()
    except EmbedderUnavailable as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture
def endpoint():
    with EmbeddingsServer() as server:
        yield server


@pytest.fixture
def scoring_on(settings, endpoint):
    """Scoring through the endpoint, whose answers agree when they use the same words."""
    settings.MEANING_SOURCE = source.Endpoint(endpoint.url, "counts")
    settings.MEANING_ENABLED = True
