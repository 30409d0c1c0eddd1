"""The layer check sees folders alone. This one sees modules, and imports inside functions."""

from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("pullback", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert "pullback.io.data" in imports["pullback.cli.data"]
    # A circle raises CycleError, which lists its modules.
    TopologicalSorter(imports).prepare()
