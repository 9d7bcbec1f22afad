"""Compiles a kernel with the RISC-V compiler in TT-Metalium's conda-forge package.

The package's compiler driver crashes on start, so this calls the compiler proper and the assembler.
"""

import os
import subprocess
from dataclasses import dataclass

FORMATS = {"f32": (0, 4096), "bf16": (5, 2048), "bfp8": (6, 1088), "bfp4": (7, 576)}
TF32 = 4
FIDELITIES = {"LoFi": 0, "HiFi2": 2, "HiFi3": 3, "HiFi4": 4}
ARCHITECTURES = {
    "wormhole": (
        "wormhole_b0",
        "-mcpu=tt-wh -march=rv32im_xttwh",
        "ARCH_WORMHOLE NUM_DRAM_BANKS=12 IS_NOT_POW2_NUM_DRAM_BANKS "
        "NUM_L1_BANKS=64 LOG_BASE_2_OF_NUM_L1_BANKS=6",
    ),
    "blackhole": (
        "blackhole",
        "-mcpu=tt-bh -march=rv32im_xttbh -fno-rvtt-sfpu-replay",
        "ARCH_BLACKHOLE NUM_DRAM_BANKS=8 LOG_BASE_2_OF_NUM_DRAM_BANKS=3 "
        "NUM_L1_BANKS=130 IS_NOT_POW2_NUM_L1_BANKS",
    ),
}
FLAGS = (
    "-quiet -nostdinc -std=c++17 -O3 -mabi=ilp32 -ffast-math -fno-exceptions -fno-use-cxa-atexit"
)
DEFINES = (
    "TENSIX_FIRMWARE KERNEL_BUILD LOCAL_MEM_EN=0 DISPATCH_MESSAGE_ADDR=0 "
    "PCIE_NOC_X=0 PCIE_NOC_Y=3 KERNEL_COMPILE_TIME_ARGS=0"
)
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


def processors(launch):
    """The wrapper and the definitions of each processor that runs a launch."""
    if launch["engine"] == "compute":
        return [
            ("trisck.cc", f"COMPILE_FOR_TRISC={i} UCK_CHLKC_{part.upper()} NAMESPACE=chlkc_{part}")
            for i, part in enumerate(PARTS)
        ]
    name = "brisc" if launch["engine"] == "dm0" else "ncrisc"
    return [(f"{name}k.cc", f"COMPILE_FOR_{name.upper()} NOC_INDEX={launch['noc']} NOC_MODE=0")]


class KernelCompiler:
    def __init__(self, prefix):
        self.prefix = prefix
        self.sfpi = prefix / "libexec/tt-metalium/runtime/sfpi"
        self.root = next(prefix.glob("lib/python3.*/site-packages/ttnn"))

    def includes(self, a, b):
        tools = self.sfpi / "compiler"
        library, gcc = (
            tools / "riscv32-tt-elf/include/c++/12.4.0",
            tools / "lib/gcc/riscv32-tt-elf/12.4.0",
        )
        system = [
            library,
            library / "riscv32-tt-elf",
            gcc / "include",
            gcc / "include-fixed",
            tools / "riscv32-tt-elf/include",
        ]
        folders = [".", "include", "api", "api/tt-metalium", "hostdevcommon/api", "hw/firmware/src"]
        folders += [f"hw/inc/{name}" for name in ("", "debug", a, f"{a}/{b}_defines", f"{a}/noc")]
        folders += [
            f"hw/ckernels/{b}/metal/{name}"
            for name in ("common", "llk_io", "llk_api", "llk_api/llk_sfpu")
        ]
        folders += [f"third_party/tt_llk/tt_llk_{b}/{name}" for name in ("common/inc", "llk_lib")]
        own = [
            self.sfpi / "include",
            self.root,
            *(self.root / "tt_metal" / name for name in folders),
        ]
        return [f"-isystem{path}" for path in system] + [f"-I{path}" for path in own]

    def call(self, tool, *arguments):
        environment = os.environ | {"LD_LIBRARY_PATH": str(self.prefix / "lib")}
        done = subprocess.run(
            [self.sfpi / "compiler" / tool, *arguments],
            capture_output=True,
            text=True,
            env=environment,
        )
        assert done.returncode == 0, done.stderr[-4000:]
        return done.stdout

    def code_sizes(self, folder, source, launch, stage):
        """Compiles and assembles a kernel for each of its processors."""
        write_generated_files(folder, source, stage)
        name, flags, defines = ARCHITECTURES[stage.architecture]
        sizes = []
        for wrapper, own in processors(launch):
            self.call(
                "libexec/gcc/riscv32-tt-elf/12.4.0/cc1plus",
                *f"{FLAGS} {flags}".split(),
                f"-I{folder}",
                *self.includes(stage.architecture, name),
                *(f"-D{each}" for each in f"{DEFINES} {defines} {own}".split()),
                self.root / "tt_metal/hw/firmware/src" / wrapper,
                "-o",
                folder / "kernel.s",
            )
            self.call(
                "bin/riscv32-tt-elf-as",
                "-mabi=ilp32",
                flags.split()[1],
                folder / "kernel.s",
                "-o",
                folder / "kernel.o",
            )
            sizes.append(
                int(
                    self.call("bin/riscv32-tt-elf-size", folder / "kernel.o")
                    .splitlines()[1]
                    .split()[0]
                )
            )
        return sizes
