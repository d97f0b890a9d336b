"""The product's settings, kept away from the developer's own data and environment."""

import atexit
import os
import shutil
import tempfile

from dashboard.runtime import memory

memory.tune()
for name in [name for name in os.environ if name.startswith("DIVERSITY_")]:
    del os.environ[name]
os.environ["DIVERSITY_DATA_DIR"] = tempfile.mkdtemp(prefix="diversity-tests-")
os.environ["DIVERSITY_SEMANTIC"] = "off"
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
atexit.register(shutil.rmtree, os.environ["DIVERSITY_DATA_DIR"], ignore_errors=True)

from dashboard.settings import *  # noqa: E402, F403
from dashboard.settings import DATA_DIR, DATABASES  # noqa: E402

# A file, not memory, so that threads share it as they do in the server.
DATABASES["default"]["TEST"] = {
    "NAME": f"test_{os.getpid()}" if os.environ["DATABASE_URL"] else str(DATA_DIR / "test.sqlite3")
}
# A test's threads may end without giving their connections back. Real servers keep the pool.
DATABASES["default"]["OPTIONS"].pop("pool", None)
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Otherwise each test's client would list every static file before its first request.
WHITENOISE_AUTOREFRESH = True
