"""Neither the folders of the C++ sources nor the modules of the package form a circle."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_each_folder_includes_only_those_that_are_built_before_it():
    layers = re.findall(r"^ringfold_layer\((\w+)", (ROOT / "src/CMakeLists.txt").read_text(), re.M)
    upward = []
    for path in (ROOT / "src").glob("*/**/*.[ch]*"):
        own = path.relative_to(ROOT / "src").parts[0]
        for used in set(re.findall(r'#include "(\w+)/', path.read_text())) - {"ringfold"}:
            if used in layers and layers.index(used) > layers.index(own):
                upward.append((str(path), used))
    assert {"platform", "source", "result", "run"} < set(layers)
    assert upward == []


def test_no_module_imports_itself_by_way_of_others():
    """Imports within functions count too."""
    imports = defaultdict(set)
    for path in (ROOT / "python/ringfold").rglob("*.py"):
        own = ".".join(path.relative_to(ROOT / "python").with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("ringfold"):
                imports[own] |= {node.module, *(f"{node.module}.{n.name}" for n in node.names)}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("ringfold._patterns") < order.index("ringfold._result")
