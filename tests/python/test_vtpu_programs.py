"""Hand-written vTPU programs: the assembler, the executor, the hardware's rules and its timing."""

import re

import numpy as np
import pytest

CHIP = ("--chip", "vtpu")
BASE = ("--set", "revision=base")
LOAD = "LOAD_TILE dst=VMEM0:0, src=HBM:0, bytes=512"
PRODUCT = "MATMUL dst=VMEM0:0x200, src0=VMEM0:0, src1=VMEM0:0x100, m=16, n=16, k=16"
RELU = "VECTOR_OP dst=VMEM0:0x200, src0=VMEM0:0x200, len=256, op=VRELU"
SUM = "REDUCE dst=VMEM0:0, src=VMEM0:64, len=12, op=SUM_ALL"


@pytest.fixture
def source(tmp_path):
    def write(*lines, name="p.s"):
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    return write


@pytest.fixture
def words(tilewright, source, tmp_path):
    def assemble(*lines, flags=()):
        done = tilewright.attempt("asm", source(*lines), *CHIP, "--hex", tmp_path / "p.hex", *flags)
        assert done.returncode == 0, done.stderr
        return (tmp_path / "p.hex").read_text().split(), done.stderr

    return assemble


def test_upstreams_words_listings_memories_and_counters(tilewright, shared, tmp_path):
    programs = sorted((shared / "reference/vtpu").rglob("*.hex"))
    assert programs
    for program in programs:
        wide = program.stem.startswith(("wide", "asm"))
        for revision in [()] if wide else [(), BASE]:
            if program.with_suffix(".s").exists():
                files = ("--hex", tmp_path / "a.hex", "--listing", tmp_path / "a.lst")
                tilewright("asm", program.with_suffix(".s"), *CHIP, *revision, *files)
                for made in files[1::2]:
                    assert made.read_bytes() == program.with_suffix(made.suffix).read_bytes()
            if (memory := program.with_suffix(".hbm.bin")).exists():
                flags = (*CHIP, *revision, "--memory", memory, "--out", tmp_path)
                counters = tilewright.json("run", program, *flags)["counters"]
                lines = program.with_suffix(".counters").read_text().splitlines()
                assert counters == {name: int(value) for name, value in map(str.split, lines)}
                expected = program.with_suffix(".expected.bin").read_bytes()
                assert (tmp_path / "hbm.bin").read_bytes() == expected


def test_the_rtls_recorded_memories_bit_for_bit(tilewright, shared, tmp_path):
    images = sorted((shared / "reference/vtpu-rtl").glob("*/hbm.bin"))
    assert images
    for image in images:
        flags = (*CHIP, "--set", "arithmetic=rtl", "--memory", image, "--out", tmp_path)
        tilewright("run", image.parent / "program_0.hex", *flags)
        expected = (image.parent / "expected.bin").read_bytes()
        assert (tmp_path / "hbm.bin").read_bytes() == expected, image.parent.name


@pytest.mark.parametrize(
    ("op", "a", "b", "executor", "rtl"),
    [
        ("FRSQRT", 0, 0, np.inf, np.nan),
        ("FRECIP", np.inf, 0, 0, np.inf),
        ("FEXP", 88.5, 0, np.exp(88.5), np.inf),
        ("FEXP", np.nan, 0, np.nan, np.inf),
        ("FMAX", -np.nan, 1, np.nan, 1),
        ("FMUL", 2.0**-126, 0.5, 2.0**-127, 0),
        ("FADD", 2.0**-127, 2.0**-127, 2.0**-126, 0),
    ],
)
def test_the_key_picks_the_arithmetic(tilewright, source, tmp_path, op, a, b, executor, rtl):
    work = f"VECTOR_OP dst=VMEM0:0, src0=VMEM0:0, src1=VMEM0:4, len=1, op={op}"
    path = source(LOAD, work, "STORE_TILE dst=HBM:0, src=VMEM0:0, bytes=4", "HALT")
    np.float32([a, b]).tofile(tmp_path / "in.bin")
    for key, wanted in [("auto", executor), ("executor", executor), ("rtl", rtl)]:
        flags = ("--set", f"arithmetic={key}", "--memory", tmp_path / "in.bin", "--out", tmp_path)
        tilewright("run", path, *CHIP, *flags)
        np.testing.assert_equal(np.fromfile(tmp_path / "hbm.bin", "f4")[0], np.float32(wanted))


def test_upstreams_refusals_leave_no_file(tilewright, shared, tmp_path):
    sources, out = sorted((shared / "reference/vtpu").glob("*/*.s")), tmp_path / "out"
    assert sources
    for path in sources:
        _, kind, _, number = path.read_text().splitlines()[0].split()
        if kind == "error":
            message = tilewright.refuses("asm", path, *CHIP, "--hex", out / "a.hex")
            assert re.search(rf"{path.name}:{number}:\d+: ", message)
        else:
            assert f"pc {number}:" in tilewright.refuses("run", path, *CHIP, "--out", out)
            assert f"pc {number}:" in tilewright.refuses("check", path, *CHIP)
        assert not out.exists()


def test_the_three_files_and_their_way_back(tilewright, words, tmp_path):
    flags = ("--binary", tmp_path / "p.bin", "--listing", tmp_path / "p.lst", "--define", "K=16")
    line = f"go: {PRODUCT[:-2]}K # one tile"
    word = "04081000020000000100001000100010"
    assert words("# title", "", line, "halt", flags=flags) == ([word, "ff" + "0" * 30], "")
    assert (tmp_path / "p.lst").read_text().splitlines()[0] == f"0000  {word}  {line}"
    assert (tmp_path / "p.bin").read_bytes()[:16].hex() == word
    text = tilewright("disasm", tmp_path / "p.bin", *CHIP)
    assert text == tilewright("disasm", tmp_path / "p.hex", *CHIP)
    assert text.endswith("k=16, target=0x10, accumulate=false, bf16=false\nHALT\n")
    assert tilewright.json("sim", tmp_path / "p.bin", *CHIP)["macs"] == 16**3
    assert words() == ([], "")


@pytest.mark.parametrize(
    ("odd", "plain", "warning"),
    [
        ("X = _1_6\nBARRIER X", "BARRIER IO", ""),
        ("X\t =2\nNOP#a:b\nl \t:BARRIER X", "NOP\nBARRIER MXU", ""),
        ("DMA = 4\nBARRIER DMA", "BARRIER 1", ""),
        ("Y = 0_x_80\nBARRIER mask=y|vpu unit=", "BARRIER 132", ""),
        ("HALT:\nNOP = 000\nSYNC\nl: BARRIER l", "SYNC\nBARRIER DMA", ""),
        (f"{PRODUCT} target=tc+00.mxu-0", PRODUCT, ""),
        (f"{PRODUCT} target=0X_1_f", f"{PRODUCT} target=TC0.ALL", ""),
        (f"{RELU} imm=-1", f"{RELU} imm=65535", ""),
        (f"{RELU} op=+0b1_1", RELU, "1:64: 'op' is repeated"),
        (f"{PRODUCT} transpose_b=true", PRODUCT, "'transpose_b=true' is ignored"),
        (PRODUCT.replace("VMEM0", "VMEM1"), PRODUCT, "VMEM1 is ignored"),
        (RELU.replace("VRELU", "VADD"), RELU.replace("VRELU", "0 src1=VMEM0:0"), "without src1"),
        (f"{RELU} imm=0x{'f' * 40}0007", f"{RELU} imm=7", "cut to 16 bits"),
        ("BARRIER DMA | MXU", "BARRIER DMA", "'MXU' is ignored"),
        ("BARRIER X\nX = 1\nX = 2", "BARRIER MXU", "3:1: 'X' is defined again"),
        ("a: X = 1\nb: BARRIER b", "BARRIER 1", "defines no 'X'"),
    ],
)
def test_odd_spellings_give_plain_words_and_a_warning(words, odd, plain, warning):
    got, warnings = words(odd)
    assert (got, "") == words(plain)
    assert warning in warnings and bool(warning) == bool(warnings)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("NOP\n  BARRIER 010", "2:11: '010' has a leading zero"),
        ("FOO\nX = Y", "2:5: 'Y' is not defined"),
        ("X = _ 5", "1:5: '_ 5' is not a number"),
        ("BARRIER DMA|-1", "1:13: a piece of a mask cannot be negative"),
        ("BARRIER _0=1", "BARRIER needs unit"),
        ("NOP # \f\r\f\r", "2:1: byte 0x0c"),
        ("HALT\u00a0", "1:5: byte 0xc2"),
        (f"{PRODUCT} target=1_6", "target takes"),
        (f"{PRODUCT} target=016", "target takes"),
        (f"{RELU} op=0_b1", "no operation '0_b1'"),
        ("ff" + "0" * 30, "must be named .hex"),
        ("CLEAR dst=VMEM0 bytes=4", "1:11: dst takes SPACE:ADDRESS"),
        ("CLEAR dst=VMEM00:0 bytes=4", "1:11: unknown space 'VMEM00'"),
        ("CLEAR dst=HBM:0 bytes", "CLEAR needs bytes"),
        (f"BARRIER {'9' * 999}x", "is not a number"),
        ("; title: x", "1:1: a comment starts with #"),
        ("MATMULT", "the nearest is MATMUL"),
        (f".word 0x{'0' * 33}", "up to 32 hex digits"),
    ],
)
def test_errors_give_line_column_and_cause(tilewright, source, text, cause):
    assert cause in tilewright.refuses("asm", source(text), *CHIP)


def test_hex_files_as_people_write_them(tilewright, source):
    path = source(" 0XFF00_0000" + "0" * 24 + " // end", "", "0", name="p.hex")
    assert tilewright("disasm", path, *CHIP) == "HALT\nNOP\n"
    assert "p.hex:2:2: not a hex" in tilewright.refuses(
        "disasm", source("0", "0g", name="p.hex"), *CHIP
    )
    assert "p.hex:1:3: a comment" in tilewright.refuses(
        "disasm", source("ff/00", name="p.hex"), *CHIP
    )
    assert tilewright("disasm", source("# empty", name="p.hex"), *CHIP) == ""


def test_files_longer_than_the_writers_buffer(tilewright, words, tmp_path):
    masks = [pc * 7 % 2**16 for pc in range(2**16 + 2)]
    flags = ("--binary", tmp_path / "p.bin", "--listing", tmp_path / "p.lst")
    got, _ = words(*(f"BARRIER {mask}" for mask in masks), flags=flags)
    assert got == [f"{7 << 120 | mask << 32:032x}" for mask in masks]
    assert (tmp_path / "p.bin").read_bytes().hex() == "".join(got)
    listing = [f"{pc:04x}  {got[pc]}  BARRIER {mask}" for pc, mask in enumerate(masks)]
    assert (tmp_path / "p.lst").read_text().splitlines() == listing


def test_the_base_revision_refuses_what_wide_adds(tilewright, source):
    far = LOAD.replace("HBM:0", "HBM:0x10000")
    assert "in the base revision" in tilewright.refuses("asm", source(far), *CHIP, *BASE)
    exponential = RELU.replace("VRELU", "FEXP")
    assert "wide revision" in tilewright.refuses("asm", source(exponential), *CHIP, *BASE)
    transposing = source(".word 0x040c1000020000000100001000100010", "HALT")
    assert "pc 0: MATMUL: TRANSPOSE_B" in tilewright.refuses("check", transposing, *CHIP, *BASE)
    far_word = source(".word 0x01100000000000000000000400000001", "HALT")
    assert "upper half" in tilewright.refuses("check", far_word, *CHIP, *BASE)


@pytest.mark.parametrize("count", [7, 8, 129, 1003])
def test_fp32_is_numpys_bit_for_bit(tilewright, source, tmp_path, count):
    x = np.random.default_rng(count).standard_normal(count, np.float32) * 30
    x.tofile(tmp_path / "x.bin")
    one, gate = np.float32(1), np.exp(-x.astype(np.float64))
    with np.errstate(all="ignore"):
        cases = {
            "REDUCE op=FSUM_ALL src": x.sum(keepdims=True),
            "REDUCE op=FSUMSQ_ALL src": (x * x).sum(keepdims=True),
            "VECTOR_OP op=FRSQRT src0": np.where(x < 0, np.float32("nan"), one / np.sqrt(x)),
            "VECTOR_OP op=FSILU src0": x * (one / (one + gate.astype(np.float32))),
        }
    for work, wanted in cases.items():
        program = source(
            f"LOAD_TILE dst=VMEM1:4, src=HBM:0, bytes={x.nbytes}",
            f"{work}=VMEM1:4 dst=VMEM1:8 len={count} target=TC1.ALL",
            f"STORE_TILE dst=HBM:0, src=VMEM1:8, bytes={wanted.nbytes}",
            "HALT",
        )
        tilewright("run", program, *CHIP, "--memory", tmp_path / "x.bin", "--out", tmp_path)
        assert (tmp_path / "hbm.bin").read_bytes()[: wanted.nbytes] == wanted.tobytes()


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([LOAD, "BARRIER DMA", PRODUCT, RELU], None),
        ([LOAD, "BARRIER ALL_LOCAL", "SYNC", PRODUCT], ":4: pc 3: .*LOAD_TILE at pc 0 .line 1"),
        ([PRODUCT, "BARRIER DMA|IO", LOAD], "writes VMEM0:0x0, which the MATMUL .* reading"),
        (["CLEAR dst=VMEM0:0x5fc bytes=4", PRODUCT], "the CLEAR at pc 0"),
        ([PRODUCT, PRODUCT], "BARRIER ALL_TENSOR_CORES"),
        ([PRODUCT.replace("k=16", "k=17")], "at most 16"),
        ([PRODUCT.replace("0x200", "0x202")], "aligned to 4"),
        ([PRODUCT.replace("0x200", "0x1fc")], "dst overlaps an input"),
        ([PRODUCT.replace(":0,", ":0x801,") + " bf16=1"], "aligned to 2"),
        ([RELU.replace("0x200", "0x204", 1)], "partly overlaps"),
        ([RELU.replace("256, op=VRELU", "3 op=FQUANT_BF16")], "even len"),
        ([SUM.replace("SUM", "FSUM")], "write cols=1"),
        ([SUM.replace(":0,", ":64,")], "dst overlaps src"),
        (["CLEAR dst=CMEM:0 bytes=4"], "only VMEM0 and VMEM1"),
        ([LOAD.replace("HBM", "INFEED")], "no INFEED"),
        ([LOAD.replace("HBM:0", "VMEM0:4")], "copies upward"),
        (["LOAD_TILE dst=VMEM0:0x40000 src=HBM:0 bytes=0"], None),
        (["LOAD_TILE dst=VMEM0:0x40004 src=HBM:0 bytes=0"], "even for 0 bytes"),
        ([".word 0x04881000020000000100000400040004"], "ignores SPLIT"),
        ([".word 0x1" + "0" * 24], "reserved"),
        (["NOP"] * 1023, None),
        (["NOP"] * 1024, "pc 1024: .*holds 1024 words"),
    ],
)
def test_the_hardwares_rules(tilewright, source, lines, cause):
    done = tilewright.attempt("check", source(*lines, "HALT"), *CHIP)
    assert done.returncode == (cause is not None)
    assert re.search(cause or "^$", done.stderr), done.stderr


def test_reading_what_nothing_wrote_is_a_warning(tilewright, source):
    program = source(LOAD, "BARRIER DMA", PRODUCT + " accumulate=on", "HALT")
    done = tilewright.attempt("check", program, *CHIP)
    assert done.returncode == 0 and "pc 2: MATMUL reads VMEM0:0x200, which" in done.stderr


def test_words_after_the_first_halt_are_a_warning(tilewright, source):
    done = tilewright.attempt("check", source("HALT", PRODUCT, "HALT"), *CHIP)
    assert done.returncode == 0 and "p.s:2: pc 1: the words from here on" in done.stderr


def test_a_binary_file_runs_on_a_chip_file_of_any_name(tilewright, source, words, tmp_path):
    chip = source("family: vtpu", "clock: 1 GHz", name="mine.yaml")
    words(PRODUCT, "HALT", flags=("--binary", tmp_path / "p.bin"))
    assert tilewright.json("sim", tmp_path / "p.bin", "--chip", chip)["macs"] == 16**3


def test_a_source_is_never_its_own_output(tilewright, source):
    path = source("HALT")
    assert "would overwrite" in tilewright.refuses("asm", path, *CHIP, "--hex", path, status=2)
    assert path.read_text() == "HALT"


def random_step(rng):
    """A line, what it is, and the bytes of VMEM that it writes and reads."""
    core, (c, a, b) = rng.integers(2), rng.permutation(12)[:3] * 16 + rng.integers(2) * 8
    space = f"VMEM{core}"
    cores = f"target={0x10 << core} dst={space}:{c} src0={space}:{a} src1={space}:{b}"
    line, unit, writes, reads = [
        (f"LOAD_TILE dst={space}:{c} src=HBM:0 bytes=16", "dma", [c], []),
        (f"STORE_TILE dst=HBM:0 src={space}:{a} bytes=16", "dma", [], [a]),
        (f"MATMUL {cores} m=2 n=2 k=8", "mxu", [c], [a, b]),
        (f"VECTOR_OP {cores} len=4 op=VADD", "vector", [c], [a, b]),
        ("BARRIER DMA", "fence dma", [], []),
        ("BARRIER VPU", "fence mxu vector", [], []),
    ][rng.integers(6)]
    return line, unit, *({(core, at + i) for at in x for i in range(16)} for x in (writes, reads))


def test_hazards_are_those_of_a_search_over_all_pairs(tilewright, source):
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(150):
        steps = [random_step(rng) for _ in range(10)]
        hazards = [
            (j, i)
            for j, (_, later, writes, reads) in enumerate(steps)
            for i, (_, earlier, wrote, read) in enumerate(steps[:j])
            if (wrote & (writes | reads) or read & writes)
            and (later == "mxu" or (later == "dma") != (earlier == "dma"))
            and not any(earlier in step[1].split()[1:] for step in steps[i:j])
        ]
        done = tilewright.attempt("check", source(*(step[0] for step in steps), "HALT"), *CHIP)
        named = [tuple(map(int, pcs)) for pcs in re.findall(r"pc (\d+):.* pc (\d+)", done.stderr)]
        assert set(named) <= set(hazards) and done.returncode == bool(hazards)
        verdicts.append(done.returncode)
    assert 30 < sum(verdicts) < 120


def tiles(count, target):
    return [PRODUCT.replace("0x200", f"{i + 1}024") + f" target={target}" for i in range(count)]


@pytest.mark.parametrize(
    ("lines", "cycles"),
    [
        (["NOP", "SYNC", "BARRIER DMA"], 4 * 2),
        ([PRODUCT], 3 + 25344),
        ([PRODUCT + " accumulate=1"], 3 + 256 * (6 * 16 + 6)),
        ([LOAD], 3 + 128 * 8),
        ([LOAD.replace("HBM", "CMEM")], 3 + 128 * 6),
        (["DMA_COPY dst=HBM:512 src=HBM:0 bytes=512"], 3 + 128 * 10),
        (["CLEAR dst=VMEM1:0 bytes=400"], 3 + 101),
        (["CLEAR dst=HBM:0 bytes=400"], 3 + 101 + 200),
        ([RELU], 3 + 256 * 6),
        ([RELU.replace("VRELU", "VADD src1=VMEM0:0x800")], 3 + 256 * 9),
        ([RELU.replace("VRELU", "FQUANT_BF16")], 3 + 128 * 9),
        ([SUM], 3 + 3 * 12 + 3),
        ([SUM.replace("ALL", "COLS cols=4")], 3 + 9 * 12 - 3 * 4),
        ([LOAD, LOAD], 3 + 2 * 1024),
        ([LOAD, "BARRIER DMA", PRODUCT, RELU], 3 + 1024 + 3 + 25344 + 1536),
        ([PRODUCT, LOAD.replace(":0,", ":0x800,")], 3 + 25344),
        (  # an idle core does not wait for the other to accept
            [PRODUCT, RELU + " target=0x30", RELU.replace("256", "512") + " target=0x20"],
            3 + 25344 + 3 + 512 * 6,
        ),
        (tiles(4, "TC0.ALL") + tiles(4, "TC1.MXU0"), 8 * 3 + 25344),
        (tiles(5, "TC0.ALL"), 3 + 2 * 25344),
        (tiles(3, "TC0.MXU1"), 3 + 3 * 25344),
    ],
)
def test_cycles_are_the_hardwares(tilewright, source, lines, cycles):
    assert tilewright.json("sim", source(*lines, "HALT"), *CHIP)["cycles"] == cycles
