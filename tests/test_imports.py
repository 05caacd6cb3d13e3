"""No modules import each other in a circle. import-linter checks the order of the layers."""

from graphlib import TopologicalSorter

import grimp


def test_the_modules_can_be_put_in_an_order():
    """The graph has late imports too, and those under TYPE_CHECKING. A failure names the circle."""
    graph = grimp.build_graph("gramless", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("gramless.report.document") < order.index("gramless.causal.api")
