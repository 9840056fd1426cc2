"""The manual's code runs, and the imports point one way."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [
    p for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in p.read_text()
]
LAYERS = [
    *("_typing", "_backend", "algebra", "_labels"),
    *(
        "_state",
        "_units",
        "_validation",
        "_base",
        "_gallery",
        "_newcomers",
        "_recognizer",
        "_composite",
        "_routing",
    ),
    *("decomposition", "preprocessing", "projection", "manifold", "recognition"),
    *("model_selection", "datasets", "plotting", "_command", "__main__", "__init__"),
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page):
    namespace = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)), namespace)
    assert len(namespace) > 1


def test_imports_point_one_way():
    for path in (ROOT / "skmultilinear").rglob("*.py"):
        layer = path.relative_to(ROOT).parts[1].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("skmultilinear."):
                assert LAYERS.index(node.module.split(".")[1]) <= LAYERS.index(layer), path
