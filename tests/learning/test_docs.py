import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLES = re.findall(r"```python\n(.*?)```", (DOCS / "extending.md").read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("part", ["pb.Distance)", "pb.MapFamily)", "pb.DistanceObjective)"])
def test_each_kind_of_part_is_added_as_the_docs_show(part):
    """Each example ends by asserting what its part achieves."""
    (example,) = (each for each in EXAMPLES if part in each)
    exec(example, {})
