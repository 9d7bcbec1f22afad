#include "sim/mesh_cost.h"

#include "base/integer.h"
#include "chip/mesh.h"

#include <math.h>

int tw_fidelity_phases(const tw_chip *chip, tw_dtype precision) {
    return 1 + (int)(tw_dtypes[precision].is_float ? tw_mesh_of(chip)->fidelity : TW_HIFI4);
}

static double tile_bytes(tw_dtype dtype) {
    return (double)tw_dtype_bytes(dtype, TW_TILE * TW_TILE);
}

static int64_t tiles(int64_t elements) {
    return tw_ceil_div(elements, TW_TILE);
}

static double depth_of(const tw_matmul_shape *shape) {
    return (double)tiles(shape->k) * (double)shape->taps;
}

static double product_cycles(const tw_chip *chip, tw_dtype precision) {
    return (double)(TW_TILE * TW_TILE * TW_TILE) / tw_macs_per_cycle(chip, precision);
}

/* Each step along k unpacks a column of a's tiles and a row of b's. */
static double unpacked_bytes(const tw_matmul_shape *shape, int64_t height, int64_t width) {
    return depth_of(shape) *
           ((double)height * tile_bytes(shape->a) + (double)width * tile_bytes(shape->b));
}

static double subblock_cycles(const tw_chip *chip, const tw_matmul_shape *shape, int64_t height,
                              int64_t width) {
    const tw_mesh *mesh = tw_mesh_of(chip);
    double sums = (double)(height * width);
    double math =
        sums * depth_of(shape) * (product_cycles(chip, shape->precision) + mesh->product_overhead);
    double unpack = unpacked_bytes(shape, height, width) * chip->clock / mesh->unpack_bandwidth;
    double pack = sums * tile_bytes(chip->matrix.accumulate) * chip->clock / mesh->pack_bandwidth;
    return fmax(math, fmax(unpack, pack));
}

void tw_choose_subblock(const tw_chip *chip, tw_matmul_shape *shape) {
    int64_t most = tw_dst_tiles(chip), m = tiles(shape->m), n = tiles(shape->n);
    int fixed_m = shape->subblock_m, fixed_n = shape->subblock_n;
    double least = INFINITY;
    for (int height = fixed_m ? fixed_m : 1; height <= (fixed_m ? fixed_m : most); height++)
        for (int width = fixed_n ? fixed_n : 1;
             width <= (fixed_n ? fixed_n : most) && (int64_t)height * width <= most; width++) {
            if ((!fixed_m && m % height) || (!fixed_n && n % width))
                continue;
            /* Of equally fast ones, the one that unpacks least. */
            double each = (subblock_cycles(chip, shape, height, width) +
                           1e-9 * unpacked_bytes(shape, height, width)) /
                          (height * width);
            if (each < least) {
                least = each;
                shape->subblock_m = height;
                shape->subblock_n = width;
            }
        }
}

tw_cost tw_mesh_matmul_cost(const tw_chip *chip, const tw_matmul_shape *given) {
    tw_matmul_shape shape = *given;
    if (!shape.subblock_m || !shape.subblock_n)
        tw_choose_subblock(chip, &shape);
    /* A block at an edge ends in smaller sub-blocks. */
    const int64_t sizes[] = {tiles(shape.m), tiles(shape.n)};
    const int64_t steps[] = {shape.subblock_m, shape.subblock_n};
    tw_cost cost = {.busy = (double)tw_mesh_of(chip)->block_cycles};
    for (int edges = 0; edges < 4; edges++) {
        int64_t sides[2];
        double count = (double)shape.batch;
        for (int i = 0; i < 2; i++) {
            int64_t whole = sizes[i] / steps[i];
            sides[i] = edges >> i & 1 ? sizes[i] % steps[i] : steps[i];
            count *= (double)(edges >> i & 1 ? sides[i] > 0 : whole);
        }
        if (count == 0)
            continue;
        cost.busy += count * subblock_cycles(chip, &shape, sides[0], sides[1]);
        double sums = count * (double)(sides[0] * sides[1]) * tile_bytes(chip->matrix.accumulate);
        cost.traffic[TW_OPERAND_A][0] += count * unpacked_bytes(&shape, sides[0], 0);
        cost.traffic[TW_OPERAND_B][0] += count * unpacked_bytes(&shape, 0, sides[1]);
        cost.traffic[TW_OPERAND_C][1] = cost.traffic[TW_OPERAND_C][0] += sums;
        cost.buffer_bytes += count * unpacked_bytes(&shape, sides[0], sides[1]) + 2 * sums;
    }
    cost.operations = (double)shape.batch * (double)shape.m * (double)shape.n * (double)shape.k *
                      (double)shape.taps;
    return cost;
}
