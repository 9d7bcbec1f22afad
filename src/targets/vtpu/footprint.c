#include "targets/vtpu/footprint.h"

#include "base/integer.h"

int64_t tw_vtpu_space_size(const tw_chip *chip, uint32_t space) {
    if (tw_vtpu_is_vmem(space))
        return space - TW_VTPU_VMEM0 < chip->cores ? chip->scratchpad.size : 0;
    return space == TW_VTPU_HBM    ? chip->dram.size
           : space == TW_VTPU_CMEM ? chip->shared.size
                                   : tw_vtpu_details_of(chip)->feed.size;
}

static void add(tw_vtpu_footprint *footprint, const char *operand, uint32_t space, int64_t start,
                int64_t bytes) {
    footprint->ranges[footprint->count++] = (tw_vtpu_range){operand, space, start, bytes};
}

static void add_product(tw_vtpu_footprint *footprint, const tw_vtpu_instruction *in,
                        uint32_t vmem) {
    int64_t products = in->flags & TW_VTPU_SPLIT ? TW_VTPU_SPLIT_PRODUCTS : 1;
    int64_t depth = (int64_t)in->k * (products > 1 ? products : in->bf16 ? 2 : 1);
    add(footprint, "dst", vmem, in->dst, products * 4 * in->m * in->n);
    add(footprint, "src0", vmem, in->src0, depth * in->m);
    add(footprint, "src1", vmem, in->src1, depth * in->n);
}

static void add_vector(tw_vtpu_footprint *footprint, const tw_vtpu_instruction *in, uint32_t vmem) {
    int64_t bytes = 4 * (int64_t)in->length;
    add(footprint, "dst", vmem, in->dst, in->op == TW_VTPU_FQUANT_BF16 ? bytes / 2 : bytes);
    add(footprint, "src0", vmem, in->src0, bytes);
    if (tw_vtpu_operation_of(in)->second != TW_VTPU_NO_B)
        add(footprint, "src1", vmem, in->src1,
            tw_vtpu_operation_of(in)->second == TW_VTPU_WHOLE_B ? bytes : 4);
}

static int64_t results_of(const tw_vtpu_instruction *in) {
    return tw_vtpu_operation_of(in)->results == TW_VTPU_OF_ALL    ? 1
           : tw_vtpu_operation_of(in)->results == TW_VTPU_OF_ROWS ? in->length / in->cols
                                                                  : in->cols;
}

void tw_vtpu_footprint_of(const tw_vtpu_instruction *in, tw_vtpu_footprint *footprint) {
    footprint->count = 0;
    footprint->cores = in->target / TW_VTPU_TC0;
    uint32_t vmem = footprint->cores & 1 ? TW_VTPU_VMEM0 : TW_VTPU_VMEM1;
    if (tw_vtpu_unit_of(in) == TW_VTPU_DMA_UNIT && in->length > 0) {
        add(footprint, "dst", in->dst_space, in->dst, in->length);
        add(footprint, "src", in->src_space, in->src0, in->length);
    } else if (in->opcode == TW_VTPU_MATMUL) {
        add_product(footprint, in, vmem);
    } else if (in->opcode == TW_VTPU_VECTOR_OP) {
        add_vector(footprint, in, vmem);
    } else if (in->opcode == TW_VTPU_REDUCE) {
        add(footprint, "dst", vmem, in->dst, 4 * results_of(in));
        add(footprint, "src", vmem, in->src0, 4 * (int64_t)in->length);
    } else if (in->opcode == TW_VTPU_CLEAR) {
        add(footprint, "dst", in->dst_space, in->dst, in->length);
        if (tw_vtpu_is_vmem(in->dst_space))
            footprint->cores = 1U << (in->dst_space - TW_VTPU_VMEM0);
    }
}

static const char *transfer_fault(const tw_vtpu_instruction *in) {
    if (in->dst_space >= TW_VTPU_SPACES || in->src_space >= TW_VTPU_SPACES)
        return "its flags name a space that does not exist";
    return in->dst % 4      ? "dst is not a multiple of 4"
           : in->src0 % 4   ? "src is not a multiple of 4"
           : in->length % 4 ? "bytes is not a multiple of 4"
                            : NULL;
}

static const char *product_fault(const tw_vtpu_instruction *in, bool is_base) {
    if (!in->m || !in->n || !in->k)
        return "m, n and k must all be above 0";
    if (in->flags & (TW_VTPU_TRANSPOSE_A | TW_VTPU_FIXED_POINT | TW_VTPU_SATURATE))
        return "TRANSPOSE_A, FIXED_POINT and SATURATE_STORE are not implemented";
    if (is_base && in->flags & TW_VTPU_TRANSPOSE_B)
        return "TRANSPOSE_B needs the wide revision";
    if (in->flags & TW_VTPU_SPLIT && tw_max(in->m, in->n) > TW_VTPU_SPLIT_SIDE)
        return "SPLIT needs m and n of at most 8";
    return NULL;
}

static const char *operation_fault(const tw_vtpu_instruction *in, bool is_base) {
    if (!in->length)
        return "len must be above 0";
    if (in->op >= (uint32_t)tw_vtpu_formats[in->opcode].operation_count)
        return "its operation code is unknown";
    if (is_base && tw_vtpu_operation_of(in)->is_float)
        return "fp32 operations need the wide revision";
    if (tw_vtpu_operation_of(in)->results != TW_VTPU_OF_ALL && (!in->cols || in->length % in->cols))
        return "cols must be above 0 and divide len";
    return NULL;
}

static const char *fault_of(const tw_chip *chip, const tw_vtpu_instruction *in) {
    tw_vtpu_unit unit = tw_vtpu_unit_of(in);
    if (unit == TW_VTPU_CONTROL)
        return NULL;
    if (unit == TW_VTPU_NO_UNIT)
        return "the chip does not implement it";
    if (unit == TW_VTPU_DMA_UNIT || in->opcode == TW_VTPU_CLEAR)
        return transfer_fault(in);
    uint32_t cores = in->target / TW_VTPU_TC0;
    if (!cores)
        return "its target names no core";
    if (cores >> chip->cores)
        return "its target names a core that does not exist";
    return unit == TW_VTPU_MATRIX_UNIT ? product_fault(in, tw_vtpu_is_base(chip))
                                       : operation_fault(in, tw_vtpu_is_base(chip));
}

tw_status tw_vtpu_fetch(const tw_chip *chip, const tw_vtpu_program *program, int pc,
                        tw_vtpu_instruction *in, tw_vtpu_footprint *footprint, tw_error *err) {
    if (pc >= program->count)
        return tw_fail(err, TW_BAD_INPUT, "the program ends without a HALT");
    tw_vtpu_decode(program->words[pc], in);
    if (tw_vtpu_is_base(chip)) {
        in->dst &= UINT16_MAX;
        in->src0 &= UINT16_MAX;
    }
    const char *mnemonic = tw_vtpu_formats[in->opcode].mnemonic, *fault = fault_of(chip, in);
    if (!mnemonic)
        return tw_fail(err, TW_BAD_INPUT, "opcode 0x%02x is illegal", in->opcode);
    if (fault)
        return tw_fail(err, TW_BAD_INPUT, "%s: %s", mnemonic, fault);
    tw_vtpu_footprint_of(in, footprint);
    for (int i = 0; i < footprint->count; i++) {
        const tw_vtpu_range *range = &footprint->ranges[i];
        int64_t size = tw_vtpu_space_size(chip, range->space);
        if (range->start + range->bytes > size)
            return tw_fail(err, TW_BAD_INPUT,
                           "%s: %s covers %" PRId64 " bytes from %s:0x%" PRIx64
                           ", but that space has only %" PRId64 " bytes",
                           mnemonic, range->operand, range->bytes,
                           tw_vtpu_space_names[range->space], range->start, size);
    }
    return TW_OK;
}
