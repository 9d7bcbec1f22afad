/* The instruction set: one table of formats, which the assembler, the disassembler and the executor
 * all read. */
#ifndef TW_TARGETS_VTPU_ISA_H
#define TW_TARGETS_VTPU_ISA_H

#include "base/bitfield.h"
#include "chip/families/vtpu.h"

enum {
    TW_VTPU_NOP,
    TW_VTPU_LOAD_TILE,
    TW_VTPU_STORE_TILE,
    TW_VTPU_DMA_COPY,
    TW_VTPU_MATMUL,
    TW_VTPU_VECTOR_OP,
    TW_VTPU_REDUCE,
    TW_VTPU_BARRIER,
    TW_VTPU_READ_INFEED,
    TW_VTPU_WRITE_OUTFEED,
    TW_VTPU_CLEAR,
    TW_VTPU_CONFIG,
    TW_VTPU_SYNC,
    TW_VTPU_HALT = 0xff
};

enum {
    TW_VTPU_HBM,
    TW_VTPU_CMEM,
    TW_VTPU_VMEM0,
    TW_VTPU_VMEM1,
    TW_VTPU_INFEED,
    TW_VTPU_OUTFEED,
    TW_VTPU_SPACES
};

/* MATMUL's flags, besides `accumulate` and `bf16`. */
enum {
    TW_VTPU_TRANSPOSE_A = 0x02,
    TW_VTPU_TRANSPOSE_B = 0x04,
    TW_VTPU_SIGNED = 0x08,
    TW_VTPU_FIXED_POINT = 0x10,
    TW_VTPU_SATURATE = 0x40,
    TW_VTPU_SPLIT = 0x80
};

enum { TW_VTPU_SPLIT_PRODUCTS = 4, TW_VTPU_SPLIT_SIDE = 8 };

/* BARRIER's mask. Any bit of ANY_CORE_UNIT waits for every unit of both cores. */
enum { TW_VTPU_WAIT_DMA = 0x01, TW_VTPU_WAIT_CORES = 0x20, TW_VTPU_ANY_CORE_UNIT = 0x6e };

/* A target has a bit for each core from TC0 up, above a mask of matrix units. */
enum { TW_VTPU_TC0 = 0x10, TW_VTPU_ANY_MXU = 0x0f };

typedef enum {
    TW_VTPU_VADD,
    TW_VTPU_VMUL,
    TW_VTPU_VSCALE,
    TW_VTPU_VRELU,
    TW_VTPU_VCLAMP,
    TW_VTPU_VMAX,
    TW_VTPU_FADD,
    TW_VTPU_FMUL,
    TW_VTPU_FMAX,
    TW_VTPU_FEXP,
    TW_VTPU_FRECIP,
    TW_VTPU_FRSQRT,
    TW_VTPU_FSIGMOID,
    TW_VTPU_FSILU,
    TW_VTPU_FSCALE_BCAST,
    TW_VTPU_FQUANT_BF16,
    TW_VTPU_VECTOR_OPS
} tw_vtpu_vector_op;

typedef enum {
    TW_VTPU_SUM_ALL,
    TW_VTPU_MAX_ALL,
    TW_VTPU_SUM_ROWS,
    TW_VTPU_MAX_ROWS,
    TW_VTPU_SUM_COLS,
    TW_VTPU_MAX_COLS,
    TW_VTPU_FSUM_ALL,
    TW_VTPU_FMAX_ALL,
    TW_VTPU_FSUMSQ_ALL,
    TW_VTPU_FSUM_ROWS,
    TW_VTPU_FMAX_ROWS,
    TW_VTPU_REDUCE_OPS
} tw_vtpu_reduce_op;

typedef struct {
    const char *name;
    bool is_float; /* and so only in the wide revision */
    enum { TW_VTPU_NO_B, TW_VTPU_WHOLE_B, TW_VTPU_FIRST_OF_B } second;    /* VECTOR_OP */
    enum { TW_VTPU_OF_ALL, TW_VTPU_OF_ROWS, TW_VTPU_OF_COLUMNS } results; /* REDUCE */
    bool is_maximum;                                                      /* REDUCE */
} tw_vtpu_operation;

/* What its format lacks is 0. `length` is bytes for a DMA or a CLEAR, and otherwise elements. */
typedef struct {
    uint32_t opcode, flags, target;
    uint32_t dst, src0, src1, dst_space, src_space;
    uint32_t length, m, n, k, accumulate, bf16, op, imm, cols, mask;
} tw_vtpu_instruction;

typedef enum {
    TW_VTPU_UNSPELLED, /* the text cannot set it */
    TW_VTPU_SPACE,     /* written as part of the address that follows it in the table */
    TW_VTPU_ADDRESS,
    TW_VTPU_COUNT,
    TW_VTPU_IMMEDIATE,
    TW_VTPU_BOOLEAN,
    TW_VTPU_OPERATION,
    TW_VTPU_TARGET,
    TW_VTPU_MASK,
    TW_VTPU_SYNTAXES
} tw_vtpu_syntax;

typedef struct {
    tw_bitfield field; /* its name is the key in the text */
    size_t member;     /* of tw_vtpu_instruction */
    tw_vtpu_syntax syntax;
    bool is_optional;
    uint32_t fallback;
} tw_vtpu_operand;

enum { TW_VTPU_MOST_OPERANDS = 10 };

typedef enum {
    TW_VTPU_NO_UNIT, /* illegal, or not implemented */
    TW_VTPU_CONTROL,
    TW_VTPU_DMA_UNIT,
    TW_VTPU_MATRIX_UNIT,
    TW_VTPU_VECTOR_UNIT /* any that waits for an idle core: vector, reduce and clear */
} tw_vtpu_unit;

typedef struct {
    const char *mnemonic; /* NULL for an illegal opcode */
    tw_vtpu_unit unit;
    const tw_vtpu_operand *operands;
    int operand_count;
    const tw_vtpu_operation *operations;
    int operation_count;
} tw_vtpu_format;

typedef struct {
    const char *name;
    uint32_t bit;
} tw_vtpu_unit_name;

extern const tw_vtpu_format tw_vtpu_formats[256]; /* by opcode */
extern const tw_bitfield tw_vtpu_opcode_field, tw_vtpu_reserved_field;
extern const char *const tw_vtpu_space_names[TW_VTPU_SPACES];
extern const tw_vtpu_unit_name tw_vtpu_unit_names[]; /* ends with {0} */

static inline uint32_t *tw_vtpu_value(tw_vtpu_instruction *in, const tw_vtpu_operand *operand) {
    return (uint32_t *)((char *)in + operand->member);
}

static inline uint32_t tw_vtpu_opcode_of(tw_word word) {
    return (uint32_t)tw_bitfield_get(&tw_vtpu_opcode_field, word);
}

static inline tw_vtpu_unit tw_vtpu_unit_of(const tw_vtpu_instruction *in) {
    return tw_vtpu_formats[in->opcode].unit;
}

/* Of a VECTOR_OP or a REDUCE whose code is valid. */
static inline const tw_vtpu_operation *tw_vtpu_operation_of(const tw_vtpu_instruction *in) {
    return &tw_vtpu_formats[in->opcode].operations[in->op];
}

static inline bool tw_vtpu_is_base(const tw_chip *chip) {
    return tw_vtpu_details_of(chip)->revision == TW_VTPU_BASE;
}

void tw_vtpu_decode(tw_word word, tw_vtpu_instruction *in);
tw_word tw_vtpu_encode(tw_vtpu_instruction *in);

/* The highest value that a revision can give the operand. */
static inline int64_t tw_vtpu_operand_limit(const tw_vtpu_operand *operand, bool is_base) {
    return ((int64_t)1 << (operand->field.width + (is_base ? 0 : operand->field.top_width))) - 1;
}

#define TW_VTPU_MOST_WORDS (1 << 24)

typedef struct {
    int number, length;
    const char *text;
} tw_vtpu_line;

typedef struct {
    const tw_word *words;
    int count;
    const char *path;          /* NULL if it came from no file */
    const tw_vtpu_line *lines; /* of each word; NULL if it came from no text */
} tw_vtpu_program;

/* One past the first HALT from `pc` on, which must exist. */
int tw_vtpu_launch_end(const tw_vtpu_program *program, int pc);

/* "FILE:LINE: pc N", with as much of the place as there is. */
const char *tw_vtpu_place(tw_arena *arena, const tw_vtpu_program *program, int pc);

#endif
