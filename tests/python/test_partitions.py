"""The mapper on a chip whose DRAM is in partitions."""

import pytest


@pytest.mark.parametrize("placement", ["interleaved", "local"])
@pytest.mark.parametrize("model", ["gemm:512x512x512", "bert-base"])
def test_work_spreads_over_the_partitions_however_many_cores(tilewright, model, placement):
    def simulate(cores):
        keys = (f"cores={cores}", "dram.partitions=4", f"dram.placement={placement}")
        return tilewright.json("sim", model, "--chip", "tpu-v3", "--set", *keys)

    few, many = simulate(4), simulate(16)
    assert many["cycles"] <= 1.02 * few["cycles"]
    assert few["dram_utilisation_percent"] > 25  # all that one partition could give
