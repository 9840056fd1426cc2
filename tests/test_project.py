"""The manual's code runs, and the packages keep to their layers."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [
    p for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in p.read_text()
]
PACKAGE = ROOT / "skmultilinear"
LAYERS = [
    *("_backend", "_linalg", "_tensor", "algebra", "_labels", "_core"),
    *("decomposition", "preprocessing", "projection", "manifold", "recognition"),
    *("model_selection", "storage", "datasets", "plotting", "_cli", "__main__", "__init__"),
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page):
    namespace = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)), namespace)
    assert len(namespace) > 1


@pytest.mark.parametrize("page", ["architecture", "mathematics"])
def test_a_page_points_at_code_that_is_there(page):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    pointers = re.findall(r"`([\w.]+)`\s+in\s+`([\w/]+\.py)`", text)
    assert len(pointers) > 10
    for names, path in pointers:
        defined = re.findall(r"(?:def|class) (\w+)", (PACKAGE / path).read_text())
        assert set(names.split(".")) <= set(defined), (names, path)


def imports():
    """Each source file, as parts of its path, with those of each module that it imports."""
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            names = []
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                names = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
            for package, *parts in (name.split(".") for name in names):
                if package == PACKAGE.name and parts:
                    yield path.relative_to(PACKAGE).with_suffix("").parts, tuple(parts)


def test_imports_point_one_way():
    for source, imported in imports():
        assert LAYERS.index(imported[0]) <= LAYERS.index(source[0]), source


def test_no_package_imports_a_private_module_of_another():
    for source, imported in imports():
        for depth, name in enumerate(imported):
            if name.startswith("_"):
                assert source[:depth] == imported[:depth], (source, imported)


def test_no_file_lies_loose_at_the_top():
    assert {path.stem for path in PACKAGE.glob("*.py")} == {"__init__", "__main__"}
