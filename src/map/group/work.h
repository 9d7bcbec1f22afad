/* A nest as the mapper sees it: operands that live somewhere, and axes sorted into m, n and k. */
#ifndef TW_MAP_GROUP_WORK_H
#define TW_MAP_GROUP_WORK_H

#include "base/text.h"
#include "map/map.h"
#include "nest/convolution.h"

#define TW_MOST_INPUTS 8
#define TW_MOST_OPERANDS 16

typedef struct tw_pins tw_pins;

/* A tensor that takes up memory. The first values are the graph's nodes, by number. */
typedef struct {
    tw_id node; /* TW_NONE for one that only the schedule needs */
    tw_dtype dtype;
    int64_t elements;
    int64_t slice; /* the elements that are one sub-batch's own, or 0 */
    tw_buffer_role role;
    bool is_port, is_output, is_scattered_into;
    bool is_fetched;                    /* a copy of a constant, which earlier stages load */
    bool in_wide_stage, in_pinned_grid; /* several cores would gain from using it, or must */
    int merged_into;                    /* the value whose buffer it shares, or 0 */
    int uses;                           /* without any, only a port has a buffer */
    int first, last;                    /* the stages in which it is alive */
    tw_memory memory;
    /* In the scratchpad a value is on the first core, unless its makers send each block to all that
     * will read it. Those are the first `holders` cores. */
    bool is_replicated;
    int holders;
    const tw_pins *fixed_by; /* what decided its memory, if the mapper may not */
    tw_buffer_layout shards; /* on a mesh, if it were in L1; in DRAM it has the same columns */
    int64_t address;
    int buffer;
} tw_value;

typedef TW_LIST(tw_value) tw_values;

typedef enum {
    TW_USE_A,
    TW_USE_B,
    TW_USE_INPUT,
    TW_USE_PARTIAL, /* the output's own earlier sums, read back */
    TW_USE_OUTPUT,
    TW_USE_INDICES
} tw_operand_use;

typedef struct {
    tw_operand_use use;
    int value, buffer;
    tw_dtype dtype;
    tw_memory memory;
    int64_t elements;
    tw_buffer_layout layout;
    bool chained;    /* an end of a link in a group: it has no home, and is used where it lies */
    bool is_trimmed; /* an output that is computed with a halo, and stored without */
    bool has_own_buffer; /* a factor that the array cannot take from the scratchpad */
    bool padded;
    bool replicated;
    int holders; /* 0 until every stage is scheduled */
    tw_access access;
    int64_t part_stride; /* of an output of which each core that shares a sum has its own */
    unsigned loops;      /* the axes whose indices move it */
    /* The dimensions of its blocks, outermost in memory first: loop axes and window axes. */
    int dim_count, dims[TW_MAX_AXES];
} tw_work_operand;

typedef enum { TW_SIDE_M, TW_SIDE_N, TW_SIDE_K, TW_SIDE_COUNT } tw_side;

/* What an OPAQUE work does: a collective on one ring of chips. */
typedef struct {
    tw_collective_kind kind;
    tw_reduction reduction;
    tw_chip_group ring;
    int64_t chips;

} tw_exchange;

typedef struct {
    const tw_chip *chip;
    tw_nest_kind kind;
    int layer;
    int64_t macs;
    int rank, loop_rank; /* the loop axes come first */
    tw_axis axes[TW_MAX_AXES];
    tw_scalar padding;
    bool scatters; /* INDEXED: the indices address the output */
    tw_formula formula;
    int operand_count;
    tw_work_operand *operands; /* a, b, the formula's inputs and outputs, indices */
    tw_dtype precision, accumulator;
    bool joins_taps; /* whether taps and channels share the rows of the array */
    tw_patch patch;  /* of a convolution; it has no directions if the work is plain */
    /* Blocks grow along each side from its first axis to its last. Batches end a side. */
    struct {
        int count, axes[TW_MAX_AXES];
    } sides[TW_SIDE_COUNT];
    unsigned batches;
    tw_memory buffers[TW_OPERAND_OTHER]; /* of a product: those of a, b and the sums */
    unsigned tiled; /* on a mesh, the axes along which its blocks are whole tiles */
    int shared_count, shared[TW_MAX_AXES]; /* in a group: its axis for each shared loop */
    int sum_axis;
    int64_t sum_span; /* unless 0, a core sums only this much of that axis */
    tw_exchange exchange;
    int64_t panel_base, panel_room; /* the bytes of the shared memory that its panels may take */
    const tw_pins *pins;
} tw_map_work;

typedef TW_LIST(tw_map_work) tw_map_works;

/* Whether operations use the value where it lives, with no ring. */
static inline bool tw_is_in_place(const tw_work_operand *operand) {
    return operand->chained ||
           (operand->memory == TW_SCRATCHPAD && !operand->padded && !operand->is_trimmed &&
            !operand->has_own_buffer && !(operand->replicated && operand->use == TW_USE_OUTPUT));
}

int tw_add_value(tw_arena *arena, tw_values *values, tw_dtype dtype, int64_t elements);

tw_map_work tw_work_from_nest(tw_arena *arena, const tw_graph *graph, const tw_nest *nest,
                              const tw_values *values, const tw_chip *chip, unsigned fuses);
tw_map_work tw_work_copy(tw_arena *arena, const tw_map_work *work);

/* Works out dimensions and sides again, after a change to the axes or the operands. */
void tw_work_analyse(tw_map_work *work);

/* As tw_cut_loops, for the access of one of its operands. */
bool tw_work_cut(tw_map_work *work, const tw_access *access, int64_t boundary);

unsigned tw_work_axes(const tw_map_work *work, tw_axis_role role);
const tw_work_operand *tw_work_output(const tw_map_work *work); /* its first */

/* Whether the formula only stores its first input. */
bool tw_work_only_stores(const tw_map_work *work);
/* Whether the formula's one reduction can be built up over pieces of a row. */
bool tw_work_can_split_rows(const tw_map_work *work);

#endif
