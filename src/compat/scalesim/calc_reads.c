#include "compat/scalesim/calc_reads.h"

#include "compat/scalesim/resident.h"

/* A regular demand is a series of blocks, each some passes over words that all differ. A block
 * of a batch or more always misses. A smaller one misses on its first pass, and on its second
 * up to where the first was emptied. Either way its misses come first. */
static tw_ss_calc_reads count_regular(const tw_ss_demand *demand) {
    const tw_ss_folding *f = demand->folding;
    int64_t batch = tw_ss_calc_batch(demand->buffer), passes = 1, block_pes = demand->breadth;
    if (demand->across == f->row_axis) {
        passes = f->col_folds;
    } else if (demand->along != f->row_axis) {
        passes = f->row_folds;
        block_pes = demand->pes;
    }
    int64_t reads = 0, asked = 0, last_emptier = -1;
    for (int64_t pe = 0; pe < demand->breadth; pe += block_pes) {
        int64_t words = tw_min(block_pes, demand->breadth - pe) * demand->length;
        int64_t room = batch - reads % batch, misses = words;
        if (words >= batch)
            misses *= passes;
        else if (passes > 1 && words >= room)
            misses += room;
        reads += misses;
        if (misses >= room)
            last_emptier = asked + misses - reads % batch - 1;
        asked += words * passes;
    }
    return (tw_ss_calc_reads){reads, last_emptier < 0 ? TW_SS_NEVER
                                                      : tw_ss_step_of_word(demand, last_emptier)};
}

typedef struct {
    tw_ss_resident resident;
    tw_ss_pe_words *pes;
    int64_t batch, room;
    tw_ss_calc_reads count;
} replay;

/* Order matters only where the buffer fills, so a span of steps that cannot overfill it is added
 * PE by PE, in runs. */
static void replay_patch(replay *r, const tw_ss_patch *patch) {
    for (int64_t pe = 0; pe < patch->pes; pe++)
        r->pes[pe] = tw_ss_pe_words_at(r->resident.demand, patch->first_pe + pe);
    int64_t steps = tw_ss_patch_end(patch) - patch->first_step;
    for (int64_t step = 0, end; step < steps; step = end) {
        end = tw_min(step + tw_max(r->room / patch->pes, 1), steps);
        for (int64_t pe = 0; pe < patch->pes; pe++) {
            int64_t from = tw_max(step - patch->skew * pe, 0);
            int64_t to = tw_min(end - patch->skew * pe, patch->count);
            int64_t along = patch->first + (patch->direction > 0 ? from : 1 - to);
            int64_t added = tw_ss_resident_add(&r->resident, &r->pes[pe], along, along + to - from);
            r->count.reads += added;
            r->room -= added;
            if (r->room == 0) {
                tw_ss_resident_clear(&r->resident);
                r->room = r->batch;
                r->count.last_emptied = patch->first_step + end - 1;
            }
        }
    }
}

static tw_ss_calc_reads count_irregular(tw_arena *arena, const tw_ss_demand *demand) {
    const tw_ss_folding *f = demand->folding;
    replay r = {.resident = tw_ss_resident_create(arena, demand),
                .pes = TW_NEW(arena, tw_ss_pe_words, demand->pes),
                .count.last_emptied = TW_SS_NEVER};
    r.batch = r.room = tw_ss_calc_batch(demand->buffer);
    for (int64_t col_fold = 0; col_fold < f->col_folds; col_fold++) {
        int64_t before = r.count.reads;
        for (int64_t row_fold = 0; row_fold < f->row_folds; row_fold++) {
            tw_ss_patch patch = tw_ss_patch_of(demand, col_fold * f->row_folds + row_fold);
            replay_patch(&r, &patch);
        }
        /* When every column fold asks for the same words, all are now resident for good. */
        if (demand->across == f->row_axis && r.count.reads / r.batch == before / r.batch)
            break;
    }
    return r.count;
}

tw_ss_calc_buffer tw_ss_calc_buffer_create(tw_arena *arena, const tw_ss_demand *demand) {
    const tw_ss_shape *shape = &demand->folding->shape;
    int64_t words = demand->operand == TW_SS_IFMAP
                        ? shape->height * shape->width * shape->channels
                        : tw_mul_sat(demand->folding->window, shape->filters);
    int64_t limit = tw_ss_calc_batch(demand->buffer);
    return (tw_ss_calc_buffer){TW_NEW(arena, uint8_t, words / 8 + 1),
                               TW_NEW(arena, int64_t, tw_min(words, limit)), 0, limit};
}

bool tw_ss_calc_buffer_read(tw_ss_calc_buffer *buffer, int64_t address) {
    if (address == TW_SS_BLANK || buffer->resident[address / 8] >> address % 8 & 1)
        return false;
    buffer->resident[address / 8] |= 1 << address % 8;
    buffer->batch[buffer->count++] = address;
    if (buffer->count < buffer->limit)
        return false;
    for (int64_t i = 0; i < buffer->count; i++)
        buffer->resident[buffer->batch[i] / 8] = 0;
    return true;
}

static tw_ss_calc_reads count_scattered(tw_arena *arena, const tw_ss_demand *demand) {
    tw_ss_calc_buffer buffer = tw_ss_calc_buffer_create(arena, demand);
    int64_t *addresses = TW_NEW(arena, int64_t, demand->ports);
    tw_ss_calc_reads count = {0, TW_SS_NEVER};
    for (int64_t step = 0; step < demand->folding->steps; step++) {
        tw_ss_step_addresses(demand, step, addresses);
        for (int64_t port = 0; port < demand->ports; port++)
            if (tw_ss_calc_buffer_read(&buffer, addresses[port])) {
                count = (tw_ss_calc_reads){count.reads + buffer.count, step};
                buffer.count = 0;
            }
    }
    count.reads += buffer.count;
    return count;
}

tw_ss_calc_reads tw_ss_count_calc_reads(tw_arena *arena, const tw_ss_demand *demand) {
    if (demand->scattered)
        return count_scattered(arena, demand);
    return demand->irregular ? count_irregular(arena, demand) : count_regular(demand);
}
