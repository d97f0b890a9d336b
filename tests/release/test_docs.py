"""Each release's own tests of the examples in its docs, run on today's product."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.release.old_release import COMMITS, check_out
from tests.support.server import ROOT

pytestmark = pytest.mark.slow

TESTS = ("tests/library/test_docs.py", "tests/manual/test_examples.py")
# A webhook's message may gain fields, which those tests did not allow for.
SAME_FIELDS, MORE_FIELDS = '["data"].keys() == shown', '["data"].keys() >= shown'


@pytest.mark.parametrize("release", COMMITS)
def test_the_examples_in_its_docs_still_run(release, tmp_path):
    old = check_out(tmp_path / "release", release)
    for product in ("dashboard", "diversity", "templates", "static"):
        shutil.rmtree(old / product)
        (old / product).symlink_to(ROOT / product)
    # These set up the old server's modules, which the examples do not use.
    (old / "tests/conftest.py").unlink()
    (old / "pytest.ini").write_text("[pytest]\nmarkers = slow")
    tests = [old / name for name in TESTS if (old / name).exists()]
    for file in tests:
        file.write_text(file.read_text().replace(SAME_FIELDS, MORE_FIELDS))
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:django", "--tb=short", *tests]
    environment = os.environ | {"PYTHONPATH": str(old), "TEST_DATABASE_URL": ""}
    done = subprocess.run(command, cwd=old, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"^\d+ passed in ", done.stdout, re.MULTILINE), done.stdout
