#include "serve/language/passes.h"

#include "base/integer.h"

#include <math.h>

enum { FEWEST_TOKENS = 16, SHORTEST_CONTEXT = 128 }; /* that are sampled, after the least */

/* `least`, then doublings from `second` up to `most`; if `fine`, with one size between each two. */
static tw_lm_sizes sizes_up_to(tw_arena *arena, int64_t least, int64_t second, int64_t most,
                               bool fine) {
    tw_lm_sizes sizes = {0};
    TW_PUSH(arena, sizes, least);
    for (int64_t size = second; size < most; size *= 2) {
        TW_PUSH(arena, sizes, size);
        if (fine && size / 2 * 3 < most)
            TW_PUSH(arena, sizes, size / 2 * 3);
    }
    TW_PUSH(arena, sizes, tw_max(most, least + 1));
    return sizes;
}

static tw_lm_grid grid_of(tw_arena *arena, bool of_steps, tw_lm_sizes rows, tw_lm_sizes contexts) {
    return (tw_lm_grid){of_steps, rows, contexts,
                        TW_NEW(arena, tw_lm_sample *, (int64_t)rows.count * contexts.count)};
}

tw_lm_passes tw_lm_passes_create(tw_lm_system *system, tw_lm_extents most) {
    tw_arena *arena = system->env->arena;
    return (tw_lm_passes){
        system,
        grid_of(arena, true, sizes_up_to(arena, 1, 2, most.batch, false),
                sizes_up_to(arena, most.least_context,
                            tw_max(2 * most.least_context, SHORTEST_CONTEXT), most.context, false)),
        grid_of(arena, false, sizes_up_to(arena, 1, FEWEST_TOKENS, most.rows, true),
                sizes_up_to(arena, 0, 1, 0, false)),
        grid_of(arena, false, sizes_up_to(arena, 1, SHORTEST_CONTEXT, most.piece, false),
                sizes_up_to(arena, 0, SHORTEST_CONTEXT, most.before, false))};
}

/* The index of the sampled size below, and the weight of the one above. */
static int bracket(tw_lm_sizes sizes, double size, double *above) {
    int low = 0;
    size = fmax(size, (double)sizes.items[0]);
    while (low + 2 < sizes.count && (double)sizes.items[low + 1] < size)
        low++;
    *above = fmin(
        (size - (double)sizes.items[low]) / (double)(sizes.items[low + 1] - sizes.items[low]), 1);
    return low;
}

static tw_status count(tw_lm_system *system, tw_lm_grid *grid, int64_t rows, double context,
                       unsigned parts, double *cycles, tw_error *err) {
    double more_rows, more_context;
    int low_row = bracket(grid->rows, (double)rows, &more_rows);
    int low_column = bracket(grid->contexts, context, &more_context);
    for (int corner = 0; corner < 4; corner++) {
        int row = low_row + corner / 2, column = low_column + corner % 2;
        double weight = (corner / 2 ? more_rows : 1 - more_rows) *
                        (corner % 2 ? more_context : 1 - more_context);
        if (weight <= 0)
            continue;
        tw_lm_sample **sample = &grid->samples[row * grid->contexts.count + column];
        int64_t size = grid->rows.items[row], length = grid->contexts.items[column];
        if (!*sample)
            TW_TRY(grid->of_steps ? tw_lm_sample_at(system, size, 1, length, sample, err)
                                  : tw_lm_sample_at(system, 1, size, length + size, sample, err));
        *cycles += tw_lm_use(*sample, parts, weight);
    }
    return TW_OK;
}

tw_status tw_lm_count_step(tw_lm_passes *passes, int64_t batch, double context, unsigned parts,
                           double *cycles, tw_error *err) {
    return count(passes->system, &passes->steps, batch, context, parts, cycles, err);
}

tw_status tw_lm_count_prompt(tw_lm_passes *passes, int64_t tokens, int64_t before, unsigned parts,
                             double *cycles, tw_error *err) {
    return count(passes->system, before ? &passes->continuations : &passes->starts, tokens,
                 (double)before, parts, cycles, err);
}
