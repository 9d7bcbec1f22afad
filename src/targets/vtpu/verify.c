#include "targets/vtpu/verify.h"

#include "base/integer.h"
#include "targets/vtpu/hazards.h"

#include <string.h>

enum { MOST_BREACHES = 20 };

typedef struct {
    tw_arena *arena;
    const tw_chip *chip;
    const tw_vtpu_program *program;
    tw_vtpu_verdict *verdict;
    tw_vtpu_hazards hazards;
    bool *is_written[TW_VTPU_SPACES]; /* by word; NULL for a space that the host fills */
    int pc;
    tw_vtpu_instruction in;
    tw_vtpu_footprint footprint;
} verifier;

static bool overlap(const tw_vtpu_range *a, const tw_vtpu_range *b) {
    return a->space == b->space && a->start < b->start + b->bytes && b->start < a->start + a->bytes;
}

static bool overwrites_input(const tw_vtpu_footprint *footprint, bool allows_in_place) {
    const tw_vtpu_range *output = footprint->ranges;
    for (const tw_vtpu_range *input = output + 1; input < output + footprint->count; input++)
        if (overlap(output, input) &&
            !(allows_in_place && input->start == output->start && input->bytes >= output->bytes))
            return true;
    return false;
}

static const char *dma_breach(const verifier *v) {
    tw_vtpu_instruction wide;
    tw_vtpu_decode(v->program->words[v->pc], &wide);
    if (wide.dst != v->in.dst || wide.src0 != v->in.src0)
        return "the base revision ignores the upper half of an address";
    if (v->in.dst_space >= TW_VTPU_INFEED || v->in.src_space >= TW_VTPU_INFEED)
        return "the hardware has no INFEED or OUTFEED memory";
    if (v->in.dst > tw_vtpu_space_size(v->chip, v->in.dst_space) ||
        v->in.src0 > tw_vtpu_space_size(v->chip, v->in.src_space))
        return "the hardware refuses an address outside its space, even for 0 bytes";
    if (overwrites_input(&v->footprint, false))
        return "dst overlaps src, and the hardware copies upward a word at a time";
    return NULL;
}

static uint32_t permitted_units(const verifier *v) {
    uint32_t mask = v->in.target & TW_VTPU_ANY_MXU;
    return (mask ? mask : TW_VTPU_ANY_MXU) & ((1U << v->chip->matrix.count) - 1);
}

static const char *product_breach(const verifier *v) {
    const tw_vtpu_instruction *in = &v->in;
    if (in->flags & TW_VTPU_SPLIT)
        return "the hardware ignores SPLIT";
    if (tw_max(in->m, tw_max(in->n, in->k)) > TW_VTPU_TILE)
        return "the hardware needs m, n and k of at most 16";
    if (in->dst % 4)
        return "dst must be aligned to 4";
    if (in->bf16 && (in->src0 % 2 || in->src1 % 2))
        return "bf16 inputs must be aligned to 2";
    if (overwrites_input(&v->footprint, false))
        return "dst overlaps an input";
    return permitted_units(v) ? NULL : "its target permits none of the chip's matrix units";
}

static const char *vector_breach(const verifier *v) {
    const tw_vtpu_instruction *in = &v->in;
    if (in->opcode == TW_VTPU_CLEAR)
        return tw_vtpu_is_vmem(in->dst_space) ? NULL : "the hardware clears only VMEM0 and VMEM1";
    for (int i = 0; i < v->footprint.count; i++)
        if (v->footprint.ranges[i].start % 4)
            return "every operand must be aligned to 4";
    if (in->opcode == TW_VTPU_VECTOR_OP)
        return overwrites_input(&v->footprint, true)             ? "dst partly overlaps an input"
               : in->op == TW_VTPU_FQUANT_BF16 && in->length % 2 ? "FQUANT_BF16 needs an even len"
                                                                 : NULL;
    if (overwrites_input(&v->footprint, false))
        return "dst overlaps src";
    return tw_vtpu_operation_of(in)->is_float && !in->cols
               ? "the hardware refuses an fp32 reduction with cols=0; write cols=1"
               : NULL;
}

static const char *breach_of(const verifier *v) {
    if (tw_bitfield_get(&tw_vtpu_reserved_field, v->program->words[v->pc]))
        return "its reserved bits must be 0";
    tw_vtpu_unit unit = tw_vtpu_unit_of(&v->in);
    return unit == TW_VTPU_DMA_UNIT      ? dma_breach(v)
           : unit == TW_VTPU_MATRIX_UNIT ? product_breach(v)
           : unit == TW_VTPU_VECTOR_UNIT ? vector_breach(v)
                                         : NULL;
}

static const char *mnemonic_at(const verifier *v, int pc) {
    return tw_vtpu_formats[tw_vtpu_opcode_of(v->program->words[pc])].mnemonic;
}

static void report(verifier *v, const char *cause) {
    if (v->verdict->breach_count++ < MOST_BREACHES)
        TW_PUSH(v->arena, v->verdict->breaches,
                tw_format(v->arena, "%s: %s: %s", tw_vtpu_place(v->arena, v->program, v->pc),
                          mnemonic_at(v, v->pc), cause));
}

static const char *hazard_text(const verifier *v, const tw_vtpu_conflict *conflict,
                               tw_vtpu_side side) {
    tw_text text = {.arena = v->arena};
    tw_print(&text, "it %s %s:0x%" PRIx64 ", which the %s at pc %d",
             conflict->later_writes ? "writes" : "reads", tw_vtpu_space_names[conflict->space],
             conflict->address, mnemonic_at(v, conflict->pc), conflict->pc);
    if (v->program->lines)
        tw_print(&text, " (line %d)", v->program->lines[conflict->pc].number);
    tw_print(&text, " may still be %s; put BARRIER %s between them",
             conflict->earlier_writes ? "writing" : "reading",
             side == TW_VTPU_BY_DMA ? "DMA" : "ALL_TENSOR_CORES");
    return text.bytes;
}

static void check_hazards(verifier *v) {
    for (tw_vtpu_side side = 0; side < TW_VTPU_SIDES; side++) {
        tw_vtpu_conflict conflict =
            tw_vtpu_find_conflict(&v->hazards, tw_vtpu_unit_of(&v->in), &v->footprint, side);
        if (conflict.pc < 0)
            continue;
        report(v, v->verdict->breach_count < MOST_BREACHES ? hazard_text(v, &conflict, side) : "");
        /* As if the barrier were there, so that one that is missing is reported once. */
        v->hazards.fenced[side] = v->pc;
    }
    tw_vtpu_hazards_note(&v->hazards, v->pc, &v->in, &v->footprint);
}

static void follow_range(verifier *v, const tw_vtpu_range *range, uint32_t space, bool writes) {
    if (!v->is_written[space])
        return;
    bool *first = v->is_written[space] + range->start / 4;
    size_t words = (size_t)(tw_ceil_div(range->start + range->bytes, 4) - range->start / 4);
    if (writes)
        memset(first, true, words);
    const bool *gap = memchr(first, false, words);
    if (gap && !v->verdict->unwritten)
        v->verdict->unwritten = tw_format(
            v->arena,
            "%s: %s reads %s:0x%tx, which this program has not written, and the hardware does not "
            "clear its memories",
            tw_vtpu_place(v->arena, v->program, v->pc), mnemonic_at(v, v->pc),
            tw_vtpu_space_names[space], 4 * (gap - v->is_written[space]));
}

static void follow_on_cores(verifier *v, const tw_vtpu_range *range, bool writes) {
    follow_range(v, range, range->space, writes);
    if (__builtin_popcount(v->footprint.cores) > 1)
        follow_range(v, range, TW_VTPU_VMEM1, writes);
}

static void follow_values(verifier *v) {
    for (int i = v->in.accumulate ? 0 : 1; i < v->footprint.count; i++)
        follow_on_cores(v, &v->footprint.ranges[i], false);
    if (v->footprint.count > 0)
        follow_on_cores(v, v->footprint.ranges, true);
}

static void count(const verifier *v) {
    v->verdict->words++;
    v->verdict->barriers += v->in.opcode == TW_VTPU_BARRIER;
    for (int i = 0; i < v->footprint.count; i++) {
        const tw_vtpu_range *range = &v->footprint.ranges[i];
        if (range->space == TW_VTPU_HBM)
            v->verdict->hbm_end = tw_max(v->verdict->hbm_end, range->start + range->bytes);
    }
}

static tw_status check_launch(verifier *v, tw_error *err) {
    int64_t capacity = tw_vtpu_details_of(v->chip)->program.words, first = v->pc;
    do {
        if (tw_vtpu_fetch(v->chip, v->program, v->pc, &v->in, &v->footprint, err) != TW_OK)
            return tw_context(err, "%s", tw_vtpu_place(v->arena, v->program, v->pc));
        if (v->pc - first == capacity)
            report(v, tw_format(v->arena,
                                "program memory holds %" PRId64
                                " words (program.words), and pc wraps before this one",
                                capacity));
        const char *breach = breach_of(v);
        if (breach)
            report(v, breach);
        check_hazards(v);
        follow_values(v);
        count(v);
        v->pc++;
    } while (v->in.opcode != TW_VTPU_HALT);
    return TW_OK;
}

tw_status tw_vtpu_verify(tw_arena *arena, const tw_chip *chip, const tw_vtpu_program *program,
                         bool every_launch, tw_vtpu_verdict *verdict, tw_error *err) {
    *verdict = (tw_vtpu_verdict){0};
    verifier v = {.arena = arena, .chip = chip, .program = program, .verdict = verdict};
    tw_arena *scratch = tw_arena_create(arena);
    tw_vtpu_hazards_start(scratch, chip, &v.hazards);
    for (uint32_t space = TW_VTPU_CMEM; space <= TW_VTPU_VMEM1; space++)
        v.is_written[space] =
            TW_NEW(scratch, bool, tw_ceil_div(tw_vtpu_space_size(chip, space), 4));
    do
        TW_TRY(check_launch(&v, err));
    while (every_launch && v.pc < program->count);
    tw_arena_destroy(scratch);
    return TW_OK;
}

const char *tw_vtpu_hbm_remark(tw_arena *arena, const tw_vtpu_verdict *verdict) {
    if (verdict->hbm_end <= TW_VTPU_BUILT_HBM)
        return NULL;
    return tw_format(arena, "the program needs %s of HBM, and the hardware's default build has %s",
                     tw_bytes_text(arena, verdict->hbm_end),
                     tw_bytes_text(arena, TW_VTPU_BUILT_HBM));
}
