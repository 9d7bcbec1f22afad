#include "targets/vtpu/lower/lowering.h"

#include "base/integer.h"
#include "targets/vtpu/footprint.h"

#include <string.h>

enum { LONGEST_DMA = UINT16_MAX / 4 }; /* words */

void tw_vtpu_give_up(tw_vtpu_lowering *l, tw_status status, const char *cause) {
    if (l->status == TW_OK)
        l->status = tw_fail(l->err, status, "%s", cause);
}

void tw_vtpu_add(tw_vtpu_lowering *l, tw_vtpu_instruction in) {
    in.target = TW_VTPU_TC0 << l->core;
    if (!l->windows.count || TW_LAST(l->windows).tasks.count == TW_VTPU_WINDOW) {
        tw_vtpu_window next = {.arena = tw_arena_create(l->stage_arena)};
        if (l->windows.count) /* growing it would leave as much again behind */
            next.tasks = (tw_vtpu_tasks){TW_NEW(next.arena, tw_vtpu_task, TW_VTPU_WINDOW), 0,
                                         TW_VTPU_WINDOW};
        TW_PUSH(l->stage_arena, l->windows, next);
    }
    tw_vtpu_window *window = &TW_LAST(l->windows);
    TW_PUSH(window->arena, window->tasks, (tw_vtpu_task){.word = tw_vtpu_encode(&in)});
    l->least_words++;
}

void tw_vtpu_hold(tw_vtpu_lowering *l, tw_vtpu_block block, int change) {
    int64_t end = tw_min(tw_ceil_div(block.address + block.bytes, TW_VTPU_GRANULE), l->granules);
    for (int64_t granule = block.address / TW_VTPU_GRANULE; granule < end; granule++)
        l->holds[granule] += change;
}

/* Going round, and not back to the lowest gap, leaves a freed block alone for as long as possible,
 * which is what lets a later DMA run ahead of earlier work. */
tw_vtpu_block tw_vtpu_allot(tw_vtpu_lowering *l, int64_t bytes) {
    int64_t wanted = tw_ceil_div(bytes, TW_VTPU_GRANULE), found = 0;
    for (int64_t tried = 0; found < wanted && tried < l->granules + wanted; tried++) {
        if (l->next_granule == l->granules)
            found = l->next_granule = 0;
        found = l->holds[l->next_granule++] ? 0 : found + 1;
    }
    if (found < wanted) {
        l->is_vmem_short |= l->status == TW_OK;
        tw_vtpu_give_up(l, TW_DOES_NOT_FIT,
                        "its blocks do not fit in the VMEM that instructions can address");
        return (tw_vtpu_block){0, bytes};
    }
    tw_vtpu_block block = {(l->next_granule - wanted) * TW_VTPU_GRANULE, bytes};
    tw_vtpu_hold(l, block, 1);
    return block;
}

static bool is_written(const tw_vtpu_lowering *l, tw_vtpu_spot spot) {
    for (int i = 0; i < l->written.count; i++)
        if (spot >= l->written.items[i].low && spot <= l->written.items[i].high)
            return true;
    return false;
}

static void transfer(tw_vtpu_lowering *l, tw_vtpu_spot from, tw_vtpu_spot to, int64_t words) {
    bool loads = tw_vtpu_is_local(l, to), stores = tw_vtpu_is_local(l, from);
    for (int64_t done = 0; done < words; done += LONGEST_DMA) {
        tw_vtpu_add(
            l, (tw_vtpu_instruction){.opcode = loads == stores ? TW_VTPU_DMA_COPY
                                               : loads         ? TW_VTPU_LOAD_TILE
                                                               : TW_VTPU_STORE_TILE,
                                     .dst_space = (uint32_t)tw_vtpu_source(to),
                                     .dst = (uint32_t)(tw_vtpu_offset(to) + 4 * done),
                                     .src_space = (uint32_t)tw_vtpu_source(from),
                                     .src0 = (uint32_t)(tw_vtpu_offset(from) + 4 * done),
                                     .length = (uint32_t)(4 * tw_min(words - done, LONGEST_DMA))});
        TW_LAST(TW_LAST(l->windows).tasks).keeps_order = !loads || is_written(l, from);
    }
}

static bool is_input(const tw_vtpu_lowering *l, tw_vtpu_spot spot) {
    int buffer = tw_vtpu_source(spot) - TW_VTPU_FIRST_BUFFER;
    return buffer >= 0 && l->code->tiles->buffers.items[buffer].role == TW_BUFFER_INPUT;
}

/* Equal packs are stored once. */
static tw_vtpu_spot pack(tw_vtpu_lowering *l, const tw_vtpu_spot *spots, int64_t count,
                         tw_dtype dtype) {
    tw_vtpu_code *code = l->code;
    size_t size = (size_t)count * sizeof *spots;
    const uint64_t key[] = {tw_hash(spots, size), (uint64_t)count, dtype};
    int64_t known = tw_table_get(&l->packs_by_hash, key, sizeof key);
    if (known >= 0 && memcmp(code->packs.items[known].elements, spots, size) == 0)
        return tw_vtpu_spot_at(TW_VTPU_HBM, code->packs.items[known].address);
    tw_vtpu_pack made = {code->hbm_bytes, count, dtype, TW_CLONE(l->arena, spots, count), false};
    for (int64_t i = 0; i < count; i++)
        made.has_inputs |= is_input(l, spots[i]);
    tw_table_put(l->arena, &l->packs_by_hash, key, sizeof key, code->packs.count);
    TW_PUSH(l->arena, code->packs, made);
    code->hbm_bytes += tw_round_up(tw_dtype_bytes(dtype, count), 4);
    return tw_vtpu_spot_at(TW_VTPU_HBM, made.address);
}

/* How many elements, from the first, go to neighbouring words and are `step` bytes apart or, if
 * the first is not on the chip, are not on it either. */
static int64_t run_length(const tw_vtpu_spot *from, const tw_vtpu_spot *to, int64_t count,
                          int64_t step) {
    int64_t run = 1;
    while (run < count && to[run] == to[0] + 4 * run &&
           (tw_vtpu_is_on_chip(from[0]) ? from[run] == from[0] + step * run
                                        : !tw_vtpu_is_on_chip(from[run])))
        run++;
    return run;
}

void tw_vtpu_move(tw_vtpu_lowering *l, const tw_vtpu_spot *from, const tw_vtpu_spot *to,
                  int64_t count, tw_dtype word) {
    for (int64_t run; count > 0; from += run, to += run, count -= run) {
        run = run_length(from, to, count, 4);
        transfer(l, tw_vtpu_is_on_chip(*from) ? *from : pack(l, from, run, word), *to, run);
        if (run > 1)
            continue;
        run = run_length(from, to, count, 0);
        for (int64_t done = 1; done < run; done *= 2) /* one word, repeated by doubling */
            transfer(l, *to, to[done], tw_min(done, run - done));
    }
}

static tw_vtpu_block gather_words(tw_vtpu_lowering *l, const tw_vtpu_spot *spots, int64_t count,
                                  tw_dtype word) {
    if (tw_vtpu_is_local(l, *spots) && run_length(spots, spots, count, 4) == count) {
        tw_vtpu_block block = {tw_vtpu_offset(*spots), 4 * count};
        tw_vtpu_hold(l, block, 1);
        return block;
    }
    tw_vtpu_block block = tw_vtpu_allot(l, 4 * count);
    tw_vtpu_spot *to = TW_NEW(l->scratch, tw_vtpu_spot, count);
    for (int64_t i = 0; i < count; i++)
        to[i] = tw_vtpu_word_of(l, block, i);
    tw_vtpu_move(l, spots, to, count, word);
    return block;
}

/* FQUANT_BF16 works in pairs, so an odd count gains a zero. */
static tw_vtpu_block gather_bf16(tw_vtpu_lowering *l, const tw_vtpu_spot *spots, int64_t count) {
    if (count % 2) {
        tw_vtpu_spot *even = TW_NEW(l->scratch, tw_vtpu_spot, count + 1);
        memcpy(even, spots, (size_t)count * sizeof *spots);
        even[count++] = tw_vtpu_spot_at(TW_VTPU_LITERAL, 0);
        spots = even;
    }
    tw_vtpu_block wide = gather_words(l, spots, count, TW_F32), block = tw_vtpu_allot(l, 2 * count);
    tw_vtpu_add(l, (tw_vtpu_instruction){.opcode = TW_VTPU_VECTOR_OP,
                                         .op = TW_VTPU_FQUANT_BF16,
                                         .dst = (uint32_t)block.address,
                                         .src0 = (uint32_t)wide.address,
                                         .length = (uint32_t)count});
    tw_vtpu_hold(l, wide, -1);
    return block;
}

tw_vtpu_block tw_vtpu_gather(tw_vtpu_lowering *l, const tw_vtpu_spot *spots, int64_t count,
                             tw_dtype dtype) {
    if (tw_dtypes[dtype].size == 4)
        return gather_words(l, spots, count, dtype);
    bool is_on_chip = false;
    for (int64_t i = 0; i < count; i++)
        is_on_chip |= tw_vtpu_is_on_chip(spots[i]);
    if (is_on_chip && dtype == TW_BF16)
        return gather_bf16(l, spots, count);
    tw_vtpu_block block = tw_vtpu_allot(l, tw_round_up(tw_dtype_bytes(dtype, count), 4));
    if (is_on_chip)
        tw_vtpu_give_up(l, TW_INTERNAL, "the chip cannot narrow a word to int8");
    else
        transfer(l, pack(l, spots, count, dtype), tw_vtpu_word_of(l, block, 0), block.bytes / 4);
    return block;
}
