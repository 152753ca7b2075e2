"""The Python examples of the manual."""

import re
from pathlib import Path


def test_the_examples_of_embedding_run_in_order():
    page = (Path(__file__).parents[3] / "docs/embedding.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(examples) == 3
    exec("\n".join(examples), {})  # noqa: S102
