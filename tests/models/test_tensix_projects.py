"""Whole models as TT-Metalium projects, run on the mock of tests/metalium/mock."""

import numpy as np
import pytest
from metalium_projects import BF16, BLACKHOLE, Mock, vit_block
from published import model_path

CHIPS = ["wormhole-n150", BLACKHOLE]


def assert_agrees(folder, chip):
    (folder / "mock").mkdir()
    done = Mock(folder / "mock", folder / "project").run(folder / "project", chip)
    assert done.returncode == 0 and "agrees" in done.stdout, done.stdout + done.stderr


def emit(tilewright, folder, chip, *model):
    flags = ("--chip", chip, *BF16, "--emit", "metalium", "--out", folder / "project")
    tilewright("compile", *model, *flags)


@pytest.mark.parametrize("chip", CHIPS)
def test_resnet18(tilewright, tmp_path, chip):
    emit(tilewright, tmp_path, chip, "resnet18")
    assert_agrees(tmp_path, chip)


@pytest.mark.parametrize("chip", CHIPS)
def test_a_vit_block(tilewright, tmp_path, chip):
    tilewright(*vit_block(224, 768, flags=BF16, chip=chip).arguments(tmp_path))
    assert_agrees(tmp_path, chip)


@pytest.mark.parametrize("chip", CHIPS)
def test_minilm(tilewright, tmp_path, chip):
    try:
        path = model_path("minilm")
    except OSError as failure:
        pytest.skip(f"minilm cannot be downloaded: {failure}")
    random = np.random.default_rng(0)
    inputs = {
        "input_ids": random.integers(0, 30000, (1, 40)),
        "attention_mask": (np.arange(40)[None] < 35).astype(np.int64),
        "token_type_ids": random.integers(0, 2, (1, 40)),
    }
    emit(tilewright, tmp_path, chip, path, *tilewright.input_flags(inputs))
    assert_agrees(tmp_path, chip)
