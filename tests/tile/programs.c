#include "tile/programs.h"

#include "tile/text.h"

#include <string.h>

const tw_chip tile_test_chip = {.name = "roomy",
                                .cores = 1024,
                                .matrix = {.input = TW_BF16, .accumulate = TW_F32},
                                .scratchpad.size = 1 << 20,
                                .shared.size = 1 << 20,
                                .dram.size = (int64_t)1 << 46};

const char tile_test_gemm[] =
    "tile 1\n"
    "buffer left input dram @0 f32[90]\n"
    "buffer right input dram @512 f32[63]\n"
    "buffer result output dram @0x100000000000 f32[70]\n"
    "input a f32[10,9] in left\n"
    "input b f32[9,7] in right\n"
    "output c f32[10,7] in result\n"
    "stage gemm grid 2 1 {\n"
    "  buffer a ring load -> matrix @0 f32[16] slots 2\n"
    "  buffer b ring load -> matrix @128 f32[16] slots 2\n"
    "  buffer acc ring matrix -> vector @256 f32[16] slots 2\n"
    "  buffer out ring vector -> store @384 f32[16] slots 2\n"
    "  for m in 3 {\n"
    "    matrix: acquire acc\n"
    "    for k in 3 {\n"
    "      load: acquire a\n"
    "      load: acquire b\n"
    "      load: copy a[0; min(4, 10 - m * 4):4, min(4, 9 - k * 4):1] =\n"
    "          left[m * 36 + k * 4; min(4, 10 - m * 4):9, min(4, 9 - k * 4):1]\n"
    "      load: copy b[0; min(4, 9 - k * 4):4, min(4, 7 - x * 4):1] =\n"
    "          right[k * 28 + x * 4; min(4, 9 - k * 4):7, min(4, 7 - x * 4):1]\n"
    "      load: fence\n"
    "      load: release a\n"
    "      load: release b\n"
    "      matrix: acquire a\n"
    "      matrix: acquire b\n"
    "      matrix: matmul acc[0; min(4, 10 - m * 4):4, min(4, 7 - x * 4):1] =\n"
    "          a[0; min(4, 10 - m * 4):4, min(4, 7 - x * 4):0, min(4, 9 - k * 4):1] *\n"
    "          b[0; min(4, 10 - m * 4):0, min(4, 7 - x * 4):1, min(4, 9 - k * 4):4]\n"
    "          as bf16 accumulate if k > 0\n"
    "      matrix: release a\n"
    "      matrix: release b\n"
    "    }\n"
    "    matrix: release acc\n"
    "    vector: acquire acc\n"
    "    vector: acquire out\n"
    "    vector: map {\n"
    "      out[0; min(4, 10 - m * 4):4, min(4, 7 - x * 4):1] =\n"
    "          max(acc[0; min(4, 10 - m * 4):4, min(4, 7 - x * 4):1], 0)\n"
    "    }\n"
    "    vector: release acc\n"
    "    vector: release out\n"
    "    store: acquire out\n"
    "    store: copy result[m * 28 + x * 4; min(4, 10 - m * 4):7, min(4, 7 - x * 4):1] =\n"
    "        out[0; min(4, 10 - m * 4):4, min(4, 7 - x * 4):1]\n"
    "    store: fence\n"
    "    store: release out\n"
    "  }\n"
    "}\n";

const char tile_test_multicast[] =
    "tile 1\n"
    "buffer in input dram @0 f32[16]\n"
    "buffer out output dram @64 f32[48]\n"
    "input in f32[16] in in\n"
    "output out f32[48] in out\n"
    "stage spread grid 3 1 counters ready, sent {\n"
    "  buffer r ring load -> store @0 f32[4] slots 2\n"
    "  for i in 4 {\n"
    "    load: acquire r\n"
    "    load: signal ready to (0, 0)\n"
    "    if x == 0 {\n"
    "      load: wait ready >= 3 * (i + 1)\n"
    "      load: copy r[0; 4:1] = in[i * 4; 4:1] to (0, 0) .. (2, 0)\n"
    "      load: fence\n"
    "      load: signal sent to (0, 0) .. (2, 0)\n"
    "    }\n"
    "    load: wait sent >= i + 1\n"
    "    load: release r\n"
    "    store: acquire r\n"
    "    store: copy out[x * 16 + i * 4; 4:1] = r[0; 4:1]\n"
    "    store: fence\n"
    "    store: release r\n"
    "  }\n"
    "}\n";

tw_program *tile_test_parse(const char *text) {
    tw_program *program;
    assert_ok(tw_program_parse(test_arena, "p.tile", text, &program, &test_error));
    return program;
}

const char *tile_test_edit(const char *text, const char *old, const char *replacement) {
    const char *at = strstr(text, old);
    assert_non_null(at);
    return tw_format(test_arena, "%.*s%s%s", (int)(at - text), text, replacement, at + strlen(old));
}
