"""A spread of ONNX's node tests. `make test-models` runs them all."""

from onnx_nodes import assert_conforms


def test_every_fifth_node_test(tilewright, tmp_path):
    assert_conforms(tilewright, tmp_path, every=5)
