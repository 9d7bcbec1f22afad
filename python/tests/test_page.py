"""The examples of docs/python.md work as they are shown."""

from importlib.util import find_spec

from documents import blocks, imitate_checkout


def test_the_examples_run(tmp_path, monkeypatch):
    imitate_checkout(tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks("docs/python.md", "python"):
        if "import torch" not in block or find_spec("torch"):
            exec(block, names)
    assert names["logits"].shape == (8, 10)
    assert set(names["outputs"]["spikes"][:, 1]) == {0, 1}
