"""What import-linter and ruff don't check about the source as a whole."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import gramless

SOURCE = Path(gramless.__file__).parent


def test_no_class_name_is_defined_twice():
    homes = defaultdict(list)
    for path in sorted(SOURCE.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(path.relative_to(SOURCE).as_posix())
    assert "Gram" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_no_imports_form_a_circle_even_late_or_for_type_checking():
    graph = grimp.build_graph("gramless", exclude_type_checking_imports=False, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "gramless.engine.gpu.reductions" in imports["gramless.engine.gram"]
    TopologicalSorter(imports).prepare()  # It raises a CycleError that lists the modules.
