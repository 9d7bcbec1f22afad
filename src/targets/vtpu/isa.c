#include "targets/vtpu/isa.h"

/* The lowest bit of each field of a word. */
enum {
    IMM2 = 0,
    IMM1 = 16,
    IMM0 = 32,
    SRC1 = 48,
    SRC0 = 64,
    DST = 80,
    RESERVED = 96,
    TARGET = 104,
    FLAGS = 112,
    OPCODE = 120
};

const tw_bitfield tw_vtpu_opcode_field = {"opcode", .low = OPCODE, .width = 8};
const tw_bitfield tw_vtpu_reserved_field = {"reserved", .low = RESERVED, .width = 8};

#define AT(bit, bits) .low = (bit), .width = (bits)
#define AS(name, kind) .member = offsetof(tw_vtpu_instruction, name), .syntax = TW_VTPU_##kind
#define OR(value) .is_optional = true, .fallback = (value)

static const tw_vtpu_operand dma[] = {
    {{"", AT(FLAGS + 3, 3)}, AS(dst_space, SPACE)},
    {{"dst", AT(DST, 16), .top_low = IMM1, .top_width = 16}, AS(dst, ADDRESS)},
    {{"", AT(FLAGS, 3)}, AS(src_space, SPACE)},
    {{"src", AT(SRC0, 16), .top_low = IMM2, .top_width = 16}, AS(src0, ADDRESS)},
    {{"bytes", AT(IMM0, 16)}, AS(length, COUNT)},
};

static const tw_vtpu_operand clear[] = {
    {{"", AT(FLAGS, 3)}, AS(dst_space, SPACE)},
    {{"dst", AT(DST, 16)}, AS(dst, ADDRESS)},
    {{"bytes", AT(IMM0, 16)}, AS(length, COUNT)},
};

static const tw_vtpu_operand matmul[TW_VTPU_MOST_OPERANDS] = {
    {{"dst", AT(DST, 16)}, AS(dst, ADDRESS)},
    {{"src0", AT(SRC0, 16)}, AS(src0, ADDRESS)},
    {{"src1", AT(SRC1, 16)}, AS(src1, ADDRESS)},
    {{"m", AT(IMM0, 16)}, AS(m, COUNT)},
    {{"n", AT(IMM1, 16)}, AS(n, COUNT)},
    {{"k", AT(IMM2, 16)}, AS(k, COUNT)},
    {{"target", AT(TARGET, 8)}, AS(target, TARGET), OR(TW_VTPU_TC0)},
    {{"accumulate", AT(FLAGS, 1)}, AS(accumulate, BOOLEAN), OR(0)},
    {{"bf16", AT(FLAGS + 5, 1)}, AS(bf16, BOOLEAN), OR(0)},
    {{"", AT(FLAGS, 8)}, AS(flags, UNSPELLED), OR(TW_VTPU_SIGNED)},
};

static const tw_vtpu_operand vector[] = {
    {{"dst", AT(DST, 16)}, AS(dst, ADDRESS)},
    {{"src0", AT(SRC0, 16)}, AS(src0, ADDRESS)},
    {{"len", AT(IMM0, 16)}, AS(length, COUNT)},
    {{"op", AT(IMM1, 16)}, AS(op, OPERATION)},
    {{"target", AT(TARGET, 8)}, AS(target, TARGET), OR(TW_VTPU_TC0)},
    {{"src1", AT(SRC1, 16)}, AS(src1, ADDRESS), OR(0)},
    {{"imm", AT(IMM2, 16)}, AS(imm, IMMEDIATE), OR(0)},
};

static const tw_vtpu_operand reduce[] = {
    {{"dst", AT(DST, 16)}, AS(dst, ADDRESS)},
    {{"src", AT(SRC0, 16)}, AS(src0, ADDRESS)},
    {{"len", AT(IMM0, 16)}, AS(length, COUNT)},
    {{"op", AT(IMM1, 16)}, AS(op, OPERATION)},
    {{"target", AT(TARGET, 8)}, AS(target, TARGET), OR(TW_VTPU_TC0)},
    {{"cols", AT(IMM2, 16)}, AS(cols, COUNT), OR(0)},
};

static const tw_vtpu_operand barrier[] = {{{"unit", AT(IMM0, 16)}, AS(mask, MASK)}};

#define OP(code, ...) [TW_VTPU_##code] = {#code, __VA_ARGS__}

static const tw_vtpu_operation vector_operations[TW_VTPU_VECTOR_OPS] = {
    OP(VADD, .second = TW_VTPU_WHOLE_B),
    OP(VMUL, .second = TW_VTPU_WHOLE_B),
    OP(VSCALE, .second = TW_VTPU_NO_B),
    OP(VRELU, .second = TW_VTPU_NO_B),
    OP(VCLAMP, .second = TW_VTPU_NO_B),
    OP(VMAX, .second = TW_VTPU_WHOLE_B),
    OP(FADD, .is_float = true, .second = TW_VTPU_WHOLE_B),
    OP(FMUL, .is_float = true, .second = TW_VTPU_WHOLE_B),
    OP(FMAX, .is_float = true, .second = TW_VTPU_WHOLE_B),
    OP(FEXP, .is_float = true),
    OP(FRECIP, .is_float = true),
    OP(FRSQRT, .is_float = true),
    OP(FSIGMOID, .is_float = true),
    OP(FSILU, .is_float = true),
    OP(FSCALE_BCAST, .is_float = true, .second = TW_VTPU_FIRST_OF_B),
    OP(FQUANT_BF16, .is_float = true),
};

static const tw_vtpu_operation reduce_operations[TW_VTPU_REDUCE_OPS] = {
    OP(SUM_ALL, .results = TW_VTPU_OF_ALL),
    OP(MAX_ALL, .results = TW_VTPU_OF_ALL, .is_maximum = true),
    OP(SUM_ROWS, .results = TW_VTPU_OF_ROWS),
    OP(MAX_ROWS, .results = TW_VTPU_OF_ROWS, .is_maximum = true),
    OP(SUM_COLS, .results = TW_VTPU_OF_COLUMNS),
    OP(MAX_COLS, .results = TW_VTPU_OF_COLUMNS, .is_maximum = true),
    OP(FSUM_ALL, .is_float = true, .results = TW_VTPU_OF_ALL),
    OP(FMAX_ALL, .is_float = true, .results = TW_VTPU_OF_ALL, .is_maximum = true),
    OP(FSUMSQ_ALL, .is_float = true, .results = TW_VTPU_OF_ALL),
    OP(FSUM_ROWS, .is_float = true, .results = TW_VTPU_OF_ROWS),
    OP(FMAX_ROWS, .is_float = true, .results = TW_VTPU_OF_ROWS, .is_maximum = true),
};

#define LIST(rows) rows, TW_LENGTH(rows)

const tw_vtpu_format tw_vtpu_formats[256] = {
    [TW_VTPU_NOP] = {"NOP", .unit = TW_VTPU_CONTROL},
    [TW_VTPU_LOAD_TILE] = {"LOAD_TILE", .unit = TW_VTPU_DMA_UNIT, LIST(dma)},
    [TW_VTPU_STORE_TILE] = {"STORE_TILE", .unit = TW_VTPU_DMA_UNIT, LIST(dma)},
    [TW_VTPU_DMA_COPY] = {"DMA_COPY", .unit = TW_VTPU_DMA_UNIT, LIST(dma)},
    [TW_VTPU_MATMUL] = {"MATMUL", .unit = TW_VTPU_MATRIX_UNIT, LIST(matmul)},
    [TW_VTPU_VECTOR_OP] = {"VECTOR_OP", TW_VTPU_VECTOR_UNIT, LIST(vector), LIST(vector_operations)},
    [TW_VTPU_REDUCE] = {"REDUCE", TW_VTPU_VECTOR_UNIT, LIST(reduce), LIST(reduce_operations)},
    [TW_VTPU_BARRIER] = {"BARRIER", .unit = TW_VTPU_CONTROL, LIST(barrier)},
    [TW_VTPU_READ_INFEED] = {"INFEED", .unit = TW_VTPU_NO_UNIT},
    [TW_VTPU_WRITE_OUTFEED] = {"OUTFEED", .unit = TW_VTPU_NO_UNIT},
    [TW_VTPU_CLEAR] = {"CLEAR", .unit = TW_VTPU_VECTOR_UNIT, LIST(clear)},
    [TW_VTPU_CONFIG] = {"CONFIG", .unit = TW_VTPU_NO_UNIT},
    [TW_VTPU_SYNC] = {"SYNC", .unit = TW_VTPU_CONTROL},
    [TW_VTPU_HALT] = {"HALT", .unit = TW_VTPU_CONTROL},
};

const char *const tw_vtpu_space_names[TW_VTPU_SPACES] = {"HBM",   "CMEM",   "VMEM0",
                                                         "VMEM1", "INFEED", "OUTFEED"};

const tw_vtpu_unit_name tw_vtpu_unit_names[] = {{"DMA", 0x01},       {"MXU", 0x02},
                                                {"VPU", 0x04},       {"REDUCE", 0x08},
                                                {"IO", 0x10},        {"ALL_TENSOR_CORES", 0x20},
                                                {"ALL_LOCAL", 0x40}, {"INFEED", 0x10},
                                                {"OUTFEED", 0x10},   {0}};

static inline void decode_as(const tw_vtpu_operand *operands, int count, tw_word word,
                             tw_vtpu_instruction *in) {
#pragma GCC unroll 10
    for (int i = 0; i < count; i++)
        *tw_vtpu_value(in, &operands[i]) = (uint32_t)tw_bitfield_get(&operands[i].field, word);
}

static inline tw_word encode_as(const tw_vtpu_operand *operands, int count,
                                tw_vtpu_instruction *in) {
    tw_word word = tw_bitfield_bits(&tw_vtpu_opcode_field, in->opcode);
#pragma GCC unroll 10
    for (int i = 0; i < count; i++)
        word |= tw_bitfield_bits(&operands[i].field, *tw_vtpu_value(in, &operands[i]));
    return word;
}

/* Naming the two common tables lets the compiler fold their rows into shifts. */
void tw_vtpu_decode(tw_word word, tw_vtpu_instruction *in) {
    *in = (tw_vtpu_instruction){.opcode = tw_vtpu_opcode_of(word)};
    const tw_vtpu_format *format = &tw_vtpu_formats[in->opcode];
    if (format->operands == dma)
        decode_as(LIST(dma), word, in);
    else if (format->operands == matmul)
        decode_as(LIST(matmul), word, in);
    else
        decode_as(format->operands, format->operand_count, word, in);
}

tw_word tw_vtpu_encode(tw_vtpu_instruction *in) {
    const tw_vtpu_format *format = &tw_vtpu_formats[in->opcode];
    if (format->operands == dma)
        return encode_as(LIST(dma), in);
    if (format->operands == matmul)
        return encode_as(LIST(matmul), in);
    return encode_as(format->operands, format->operand_count, in);
}

int tw_vtpu_launch_end(const tw_vtpu_program *program, int pc) {
    while (tw_vtpu_opcode_of(program->words[pc]) != TW_VTPU_HALT)
        pc++;
    return pc + 1;
}

const char *tw_vtpu_place(tw_arena *arena, const tw_vtpu_program *program, int pc) {
    if (!program->path)
        return tw_format(arena, "pc %d", pc);
    if (!program->lines || pc >= program->count)
        return tw_format(arena, "%s: pc %d", program->path, pc);
    return tw_format(arena, "%s:%d: pc %d", program->path, program->lines[pc].number, pc);
}
