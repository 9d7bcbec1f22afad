"""Builds a kernel as TT-Metalium does at run time: compiled, and linked to its firmware."""

import re
import runpy
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

PREPARE = Path(__file__).parents[2] / "src/targets/tensix/metalium/project/simulator/prepare.py"
FORMATS = {"f32": (0, 4096), "bf16": (5, 2048), "bfp8": (6, 1088), "bfp4": (7, 576)}
TF32 = 4
FIDELITIES = {"LoFi": 0, "HiFi2": 2, "HiFi3": 3, "HiFi4": 4}
ARCHITECTURES = {
    "wormhole": (
        "wormhole_b0",
        "-mcpu=tt-wh",
        "ARCH_WORMHOLE NUM_DRAM_BANKS=12 IS_NOT_POW2_NUM_DRAM_BANKS "
        "NUM_L1_BANKS=64 LOG_BASE_2_OF_NUM_L1_BANKS=6",
    ),
    "blackhole": (
        "blackhole",
        "-mcpu=tt-bh -fno-rvtt-sfpu-replay",
        "ARCH_BLACKHOLE NUM_DRAM_BANKS=8 LOG_BASE_2_OF_NUM_DRAM_BANKS=3 "
        "NUM_L1_BANKS=130 IS_NOT_POW2_NUM_L1_BANKS",
    ),
}
FLAGS = "-std=c++17 -flto=auto -ffast-math -fno-exceptions -fno-use-cxa-atexit"
WARNINGS = (
    "-Wall -Werror -Wno-unknown-pragmas -Wno-deprecated-declarations -Wno-unused-variable "
    "-Wno-unused-function -Wno-error=multistatement-macros -Wno-error=parentheses "
    "-Wno-error=unused-but-set-variable"
)
LINK_FLAGS = "-nostartfiles -Wl,-z,max-page-size=16 -Wl,-z,common-page-size=16 -Wl,-X"
DEFINES = "TENSIX_FIRMWARE LOCAL_MEM_EN=0 DISPATCH_MESSAGE_ADDR=0 PCIE_NOC_X=0 PCIE_NOC_Y=3"
# Each processor's data and stack share this memory, and the stack starts 16 bytes below its end.
LOCAL_MEMORY, TOP_GAP = 0xFFB00000, 16
LOCAL_BYTES = {"wormhole": {"dm": 4096, "trisc": 2048}, "blackhole": {"dm": 8192, "trisc": 4096}}
# The package's objects that a processor's firmware needs, and those that its kernels do.
OBJECTS = {
    ("wormhole", "ncrisc"): (["wh-iram-trampoline", "tdma_xmov"], ["wh-iram-start"]),
    ("wormhole", "brisc"): (["noc"], ["noc"]),
    ("blackhole", "brisc"): (["noc"], ["noc"]),
}
TILE_SHAPE = {
    "tile_num_faces": 4,
    "partial_face": 0,
    "tile_face_r_dim": 16,
    "narrow_tile": 0,
    "tile_r_dim": 32,
    "tile_c_dim": 32,
}
PARTS = ("unpack", "math", "pack")


@dataclass
class Stage:
    """What the runtime builds into a stage's kernels."""

    architecture: str
    fidelity: str
    f32_dst: bool
    all_dst: bool
    buffers: list  # a format, and whether it unpacks straight to Dst


def array(kind, name, values):
    values = [*values, *values[:1] * (32 - len(values))]
    return f"constexpr {kind} {name}[32] = {{{', '.join(map(str, values))}}};\n"


def write_generated_files(folder, source, stage):
    codes = [FORMATS[name][0] for name, _ in stage.buffers]
    narrowed = TF32 if stage.f32_dst else FORMATS["bf16"][0]
    unpacked = [
        narrowed if name == "f32" and not direct else FORMATS[name][0]
        for name, direct in stage.buffers
    ]
    phases, sync = FIDELITIES[stage.fidelity], "Full" if stage.all_dst else "Half"
    files = {
        "kernel_includes.hpp": f'#include "{source}"\n',
        "chlkc_unpack_data_format.h": array("std::int32_t", "unpack_src_format", codes)
        + array("std::int32_t", "unpack_dst_format", unpacked),
        "chlkc_pack_data_format.h": array("unsigned char", "pack_src_format", codes)
        + array("unsigned char", "pack_dst_format", codes),
        "chlkc_math_fidelity.h": f"constexpr std::int32_t MATH_FIDELITY = {phases};\n",
        "chlkc_math_approx_mode.h": "constexpr bool APPROX = false;\n",
        "chlkc_dst_accum_mode.h": f"constexpr bool DST_ACCUM_MODE = {int(stage.f32_dst)};\n",
        "chlkc_dst_sync_mode.h": f"#define DST_SYNC_MODE DstSync::Sync{sync}\n",
    }
    for part in PARTS:
        files[f"chlkc_{part}.cpp"] = f'#define TRISC_{part.upper()}\n#include "{source}"\n'
    for part in ("unpack", "pack"):
        rows = [array("uint8_t", f"{part}_{key}", [value]) for key, value in TILE_SHAPE.items()]
        rows.append(
            array("uint16_t", f"{part}_tile_size", [FORMATS[name][1] for name, _ in stage.buffers])
        )
        files[f"chlkc_{part}_tile_dims.h"] = "".join(rows)
    for name, text in files.items():
        (folder / name).write_text("#pragma once\n" * name.endswith(".h") + text)


@dataclass
class Footprint:
    processor: str
    code: int
    code_room: int
    data: int  # with the firmware's
    stack: int  # the deepest chain of calls, likewise
    local_room: int

    @property
    def fits(self):
        return self.code <= self.code_room and self.data + self.stack <= self.local_room


def processors(launch):
    """The name and the definitions of each processor that runs a launch."""
    if launch["engine"] == "compute":
        return [
            (f"trisc{i}", f"COMPILE_FOR_TRISC={i} UCK_CHLKC_{part.upper()} NAMESPACE=chlkc_{part}")
            for i, part in enumerate(PARTS)
        ]
    name = "brisc" if launch["engine"] == "dm0" else "ncrisc"
    return [(name, f"COMPILE_FOR_{name.upper()}")]


def deepest_stack(listing):
    """Of any chain of direct calls, in a disassembly without recursion."""
    functions = dict(re.findall(r"(?s)<(\S+)>:\n(.*?)(?:\n\n|$)", listing))

    def depth(name):
        frame = sum(map(int, re.findall(r"addi?\tsp,sp,-(\d+)", functions[name])))
        assert not re.search(r"(add|sub)\tsp,sp,[a-z]", functions[name]), "a frame of over 2 KiB"
        called = set(re.findall(r"\tj\w*\t.*<([^+>]+)>", functions[name])) - {name}
        return frame + max(map(depth, called & set(functions)), default=0)

    return max(map(depth, functions))


class KernelCompiler:
    def __init__(self, prefix, folder):
        self.home = runpy.run_path(str(PREPARE))["link_package"](prefix, folder)
        self.folder = folder

    def includes(self, a, b):
        folders = [".", "include", "api", "api/tt-metalium", "hostdevcommon/api", "hw/firmware/src"]
        folders += [f"hw/inc/{name}" for name in ("", "debug", a, f"{a}/{b}_defines", f"{a}/noc")]
        folders += [
            f"hw/ckernels/{b}/metal/{name}"
            for name in ("common", "llk_io", "llk_api", "llk_api/llk_sfpu")
        ]
        folders += [f"third_party/tt_llk/tt_llk_{b}/{name}" for name in ("common/inc", "llk_lib")]
        own = [".", "runtime/sfpi/include", *(f"tt_metal/{name}" for name in folders)]
        return [f"-I{self.home / name}" for name in own]

    def call(self, tool, *arguments):
        path = self.home / f"runtime/sfpi/compiler/bin/riscv32-tt-elf-{tool}"
        done = subprocess.run([path, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-4000:]
        return done.stdout

    def build(self, architecture, processor, defines, elf, firmware=None):
        """Builds firmware or, given that, a kernel."""
        name, cpu, chip_defines = ARCHITECTURES[architecture]
        kind, stem = "kernel" if firmware else "firmware", processor.rstrip("012")
        level = "-O3" if stem == "trisc" else "-O2" if firmware else "-Os"
        level += "" if stem == "trisc" else " -fno-tree-loop-distribute-patterns"
        defines += " KERNEL_BUILD" if firmware else " FW_BUILD"
        objects = [*OBJECTS.get((architecture, processor), ([], []))[bool(firmware)], "substitutes"]
        objects += [] if firmware else ["tmu-crt0"]
        self.call(
            "g++",
            *f"{level} {cpu} {FLAGS} {WARNINGS} {LINK_FLAGS}".split(),
            f"-I{elf.parent}",
            *self.includes(architecture, name),
            *(f"-D{each}" for each in f"{DEFINES} {chip_defines} {defines}".split()),
            f"-T{self.home}/runtime/hw/toolchain/{architecture}/{kind}_{processor}.ld",
            *([f"-Wl,--just-symbols={firmware}.symbols"] if firmware else []),
            self.home / f"tt_metal/hw/firmware/src/{stem}{'k' if firmware else ''}.cc",
            *(self.home / f"runtime/hw/lib/{architecture}/{each}.o" for each in objects),
            f"-o{elf}",
        )

    def firmware(self, architecture, processor, defines):
        elf = self.folder / f"{architecture}_{processor}.elf"
        if not elf.exists():
            self.build(architecture, processor, defines, elf)
            # A kernel shares the firmware's variables, and none of its functions.
            functions = re.findall(r" T ((?!__fw_export)\S+)", self.call("nm", elf))
            hidden = [f"--localize-symbol={name}" for name in functions]
            self.call("objcopy", "--weaken", *hidden, elf, f"{elf}.symbols")
        return elf

    def footprints(self, folder, source, launch, stage):
        """Builds a kernel for each of its processors."""
        write_generated_files(folder, source, stage)
        elf, limits, found = folder / "kernel.elf", folder / "limits.bin", []
        for processor, defines in processors(launch):
            firmware = self.firmware(stage.architecture, processor, defines)
            if launch["engine"] != "compute":
                defines += f" NOC_INDEX={launch['noc']} NOC_MODE=0"
            self.build(stage.architecture, processor, defines, elf, firmware)
            self.call("objcopy", f"--dump-section=.phdrs={limits}", elf, folder / "copy.elf")
            code = re.search(r"\.text +(\d+)", self.call("size", "-A", elf))[1]
            data_end = re.search(r"(\w+) \w __stack_base", self.call("nm", elf))[1]
            stacks = (deepest_stack(self.call("objdump", "-d", each)) for each in (firmware, elf))
            local = LOCAL_BYTES[stage.architecture]["trisc" if "trisc" in processor else "dm"]
            (code_room,) = struct.unpack_from("<I", limits.read_bytes())
            data = int(data_end, 16) - LOCAL_MEMORY
            found.append(
                Footprint(processor, int(code), code_room, data, TOP_GAP + sum(stacks), local)
            )
        return found
