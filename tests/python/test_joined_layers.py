"""Every product has its own row, also where several run in one stage."""

CHIP = ("--chip", "tpu-v3-core")
SUMMED = ("cycles", "macs", "bound_cycles", "dram_read_bytes", "dram_write_bytes")


def test_a_joined_layer_gets_its_share(tilewright, tmp_path):
    tilewright("compile", "gemm:64x64x64", *CHIP, "--emit", "tile", "--out", tmp_path)
    path = tmp_path / "program.tile"
    whole = tilewright.json("sim", path, *CHIP)
    lines = path.read_text().splitlines()
    joined = f' with "other" kind "Conv" macs {64**3 // 4}'
    path.write_text("\n".join(line + joined * line.startswith("layer ") for line in lines))
    split = tilewright.json("sim", path, *CHIP)
    first, other = split["layers"]
    assert (other["name"], other["kind"], other["macs"]) == ("other", "Conv", 64**3 // 4)
    assert abs(other["cycles"] - whole["cycles"] / 4) <= 3
    for key in SUMMED:
        assert first[key] + other[key] == split[key] == whole[key]
    path.write_text(path.read_text().replace(joined, 5 * joined))
    assert "macs" in tilewright.refuses("sim", path, *CHIP)
