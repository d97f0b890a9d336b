import ast
import sys

from tests.library.servers import ROOT, run_code


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_the_library_imports_only_itself_and_the_standard_library():
    paths = (ROOT / "diversity").rglob("*.py")
    packages = {package for path in paths for package in imported_packages(path)}
    assert packages - sys.stdlib_module_names == {"diversity"}


def test_every_module_loads_where_no_package_is_installed():
    result = run_code("""
        import importlib, importlib.util, pkgutil, diversity
        assert importlib.util.find_spec("pytest") is None
        for module in pkgutil.walk_packages(diversity.__path__, "diversity."):
            print(importlib.import_module(module.name).__name__)
    """)
    assert (result.returncode, result.stderr) == (0, "")
    assert "diversity.reporter" in result.stdout.split()


def test_the_score_loads_nothing_else_of_the_library():
    code = "import sys, diversity.vendi; print(*sorted(m for m in sys.modules if 'diversity' in m))"
    assert run_code(code).stdout.split() == [
        "diversity",
        "diversity.common",
        "diversity.common.eigenvalues",
        "diversity.vendi",
    ]
