"""The Python examples of the manual."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize(("name", "count"), [("embedding.md", 3), ("debugging.md", 1)])
def test_the_examples_of_a_page_run_in_order(name, count):
    page = (Path(__file__).parents[3] / "docs" / name).read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(examples) == count
    exec("\n".join(examples), {})  # noqa: S102
