/* A matmul statement, as MATMULs of at most 16 x 16 x 16. */
#include "targets/vtpu/lower/lowering.h"

#include "base/integer.h"

enum { BATCH, M, N, K, SIDES };
enum { A, B, C, OPERANDS };

/* The sides along an operand's rows and columns. */
static const int layouts[OPERANDS][2] = {[A] = {M, K}, [B] = {K, N}, [C] = {M, N}};

typedef struct {
    tw_vtpu_lowering *l;
    tw_stream stream;
    const tw_region *regions[OPERANDS];
    tw_vtpu_numbers offsets[OPERANDS][SIDES];
    int64_t sizes[SIDES], tile[SIDES], tiles[SIDES];
    int64_t at[SIDES]; /* the present tile */
    bool is_float, accumulates;
    tw_vtpu_block *sums; /* by tile of m, then of n */
} product;

static int side_of(const tw_matmul_op *matmul, int axis) {
    return axis >= matmul->a.rank - matmul->summed ? K
           : matmul->b.spans[axis].stride == 0     ? M
           : matmul->a.spans[axis].stride == 0     ? N
                                                   : BATCH;
}

static void sort_axes(product *p, const tw_matmul_op *matmul) {
    unsigned axes[SIDES] = {0};
    for (int axis = 0; axis < matmul->a.rank; axis++)
        axes[side_of(matmul, axis)] |= 1U << axis;
    for (int side = 0; side < SIDES; side++) {
        for (int operand = 0; operand < OPERANDS; operand++)
            p->offsets[operand][side] = tw_vtpu_offsets(p->l, p->regions[operand], axes[side]);
        p->sizes[side] = p->offsets[A][side].count;
    }
}

static void cut(product *p, int side, int64_t pieces) {
    p->tile[side] = tw_ceil_div(p->sizes[side], pieces);
    p->tiles[side] = tw_ceil_div(p->sizes[side], p->tile[side]);
}

/* A MATMUL's time is in proportion to its size, so smaller tiles cost only words. They are worth
 * it where a long sum would leave matrix units idle. */
static void choose_tiles(product *p) {
    cut(p, BATCH, p->sizes[BATCH]);
    for (int side = M; side <= N; side++)
        cut(p, side, tw_ceil_div(p->sizes[side], TW_VTPU_TILE));
    p->tile[K] = TW_VTPU_TILE;
    p->tiles[K] = tw_ceil_div(p->sizes[K], TW_VTPU_TILE);
    int64_t units = p->l->chip->matrix.count;
    for (int side = M; side <= N && p->tiles[K] > 1; side++) {
        int64_t others = p->tiles[BATCH] * p->tiles[M + N - side];
        if (others * p->tiles[side] < units)
            cut(p, side, tw_ceil_div(units, others));
    }
}

static int64_t extent(const product *p, int side) {
    return tw_min(p->tile[side], p->sizes[side] - p->at[side] * p->tile[side]);
}

static tw_vtpu_numbers tile_offsets(const product *p, int operand, int64_t *room) {
    const tw_vtpu_numbers *offsets = p->offsets[operand];
    int down = layouts[operand][0], across = layouts[operand][1];
    const int64_t *rows = offsets[down].items + p->at[down] * p->tile[down];
    const int64_t *columns = offsets[across].items + p->at[across] * p->tile[across];
    int64_t count = 0, height = extent(p, down), width = extent(p, across);
    for (int64_t row = 0; row < height; row++)
        for (int64_t column = 0; column < width; column++)
            room[count++] = offsets[BATCH].items[p->at[BATCH]] + rows[row] + columns[column];
    return (tw_vtpu_numbers){room, count};
}

static tw_vtpu_block fetch_tile(const product *p, int operand) {
    int64_t room[TW_VTPU_TILE * TW_VTPU_TILE];
    tw_vtpu_numbers spots = tile_offsets(p, operand, room);
    if (operand == C && !p->accumulates)
        return tw_vtpu_allot(p->l, 4 * spots.count);
    tw_vtpu_read_spots(p->l, p->stream, p->regions[operand], spots);
    tw_dtype factor = p->is_float ? TW_BF16 : TW_I8;
    return tw_vtpu_gather(p->l, spots.items, spots.count,
                          operand == C ? tw_vtpu_word_type(factor) : factor);
}

static tw_vtpu_block *sum_of(const product *p) {
    return &p->sums[p->at[M] * p->tiles[N] + p->at[N]];
}

static void multiply(const product *p, const tw_vtpu_block factors[2]) {
    tw_vtpu_add(p->l, (tw_vtpu_instruction){.opcode = TW_VTPU_MATMUL,
                                            .flags = TW_VTPU_SIGNED,
                                            .dst = (uint32_t)sum_of(p)->address,
                                            .src0 = (uint32_t)factors[A].address,
                                            .src1 = (uint32_t)factors[B].address,
                                            .m = (uint32_t)extent(p, M),
                                            .n = (uint32_t)extent(p, N),
                                            .k = (uint32_t)extent(p, K),
                                            .accumulate = p->accumulates || p->at[K] > 0,
                                            .bf16 = p->is_float});
}

/* One step of k. The operand with fewer tiles stays in VMEM while the other streams past. */
static void multiply_step(product *p, tw_vtpu_block *held) {
    int outer = p->tiles[M] >= p->tiles[N] ? M : N, inner = M + N - outer;
    int streamed = outer == M ? A : B, kept = A + B - streamed;
    for (p->at[outer] = 0; p->at[outer] < p->tiles[outer]; p->at[outer]++) {
        tw_vtpu_block factors[2];
        factors[streamed] = fetch_tile(p, streamed);
        for (p->at[inner] = 0; p->at[inner] < p->tiles[inner]; p->at[inner]++) {
            if (p->at[outer] == 0)
                held[p->at[inner]] = fetch_tile(p, kept);
            factors[kept] = held[p->at[inner]];
            multiply(p, factors);
        }
        tw_vtpu_hold(p->l, factors[streamed], -1);
    }
    for (int64_t i = 0; i < p->tiles[inner]; i++)
        tw_vtpu_hold(p->l, held[i], -1);
}

static void deliver_sum(const product *p) {
    int64_t room[TW_VTPU_TILE * TW_VTPU_TILE];
    tw_vtpu_spot spots[TW_VTPU_TILE * TW_VTPU_TILE];
    tw_vtpu_numbers offsets = tile_offsets(p, C, room);
    for (int64_t i = 0; i < offsets.count; i++)
        spots[i] = tw_vtpu_word_of(p->l, *sum_of(p), i);
    tw_vtpu_write_spots(p->l, p->stream, p->regions[C], offsets, spots);
    tw_vtpu_hold(p->l, *sum_of(p), -1);
}

static void multiply_batch(product *p, tw_vtpu_block *held) {
    for (p->at[M] = 0; p->at[M] < p->tiles[M]; p->at[M]++)
        for (p->at[N] = 0; p->at[N] < p->tiles[N]; p->at[N]++)
            *sum_of(p) = fetch_tile(p, C);
    for (p->at[K] = 0; p->at[K] < p->tiles[K]; p->at[K]++)
        multiply_step(p, held);
    for (p->at[M] = 0; p->at[M] < p->tiles[M]; p->at[M]++)
        for (p->at[N] = 0; p->at[N] < p->tiles[N]; p->at[N]++)
            deliver_sum(p);
}

void tw_vtpu_lower_product(tw_vtpu_lowering *l, const tw_statement *statement) {
    const tw_matmul_op *matmul = statement->matmul;
    product p = {.l = l,
                 .stream = statement->stream,
                 .regions = {&matmul->a, &matmul->b, &matmul->c},
                 .is_float = tw_dtypes[matmul->precision].is_float,
                 .accumulates = tw_expr_value(matmul->accumulate, l->variables) > 0};
    sort_axes(&p, matmul);
    if (!p.sizes[BATCH] || !p.sizes[M] || !p.sizes[N] || !p.sizes[K])
        return;
    choose_tiles(&p);
    p.sums = TW_NEW(l->scratch, tw_vtpu_block, p.tiles[M] * p.tiles[N]);
    tw_vtpu_block *held = TW_NEW(l->scratch, tw_vtpu_block, tw_min(p.tiles[M], p.tiles[N]));
    for (p.at[BATCH] = 0; p.at[BATCH] < p.sizes[BATCH] && l->status == TW_OK; p.at[BATCH]++)
        multiply_batch(&p, held);
}
