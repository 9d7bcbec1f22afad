"""All of ONNX's node tests."""

from onnx_nodes import assert_conforms


def test_on_the_host(tilewright, tmp_path):
    assert_conforms(tilewright, tmp_path)


def test_through_a_chip(tilewright, tmp_path):
    assert_conforms(tilewright, tmp_path, "--chip", "tpu-v3-core", "--numerics", "f32")
