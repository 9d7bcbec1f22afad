/* What the parts of the verifier share.
 *
 * Each stage is checked twice. Its regions are checked in cells, for all cores and iterations at
 * once, which settles bounds and every buffer whose elements are each written once or only read.
 * Then its order is checked by following the streams, which settles the rings and what is left. */
#ifndef TW_TILE_VERIFY_VERIFIER_H
#define TW_TILE_VERIFY_VERIFIER_H

#include "base/integer.h"
#include "base/text.h"
#include "chip/chip.h"
#include "tile/verify/sets.h"
#include "tile/walk.h"

/* Sets number the elements of a scratchpad buffer core after core, except in a ring. */
typedef struct {
    int first_stage, last_stage; /* that use it, or -1 */
    tw_sets written;             /* before this stage */
    int gapped_sets;             /* how many of them last left a gap */
    struct {
        int stage;
        int number;       /* among the buffers that the stage uses */
        unsigned streams; /* a bit for each that uses it */
        bool is_written, is_multicast;
        bool is_in_order; /* each use is complete before the next begins, on any one core */
        bool is_followed; /* its uses must be checked in their order */
        tw_sets reads, writes, certain; /* a scatter's writes are not certain */
    } now;
} tw_buffer_facts;

typedef struct {
    tw_arena *arena;
    const tw_program *program;
    const tw_chip *chip;
    const tw_stage *stage; /* NULL outside one */
    tw_buffer_facts *facts;
    tw_ints used; /* the stage's buffers */
    tw_set_space space;
    struct tw_explorer *explorer;
    tw_error *err;
} tw_verifier;

tw_status tw_verify_form(tw_verifier *v);
tw_status tw_verify_formula(const tw_formula *formula, tw_error *err);
tw_status tw_verify_placement(tw_verifier *v);
tw_status tw_verify_chip_groups(const tw_verifier *v);
tw_status tw_verify_chips_are_alike(const tw_verifier *v); /* in the stage */

/* Fills `used` and the facts that the stage's text alone gives. */
void tw_survey_stage(tw_verifier *v);
tw_status tw_verify_regions(tw_verifier *v);
/* Bounds alone, for every value of the parameters. */
tw_status tw_verify_parameter_bounds(tw_verifier *v);
tw_status tw_verify_order(tw_verifier *v);
/* A mesh chip's further rules. They need the regions checked, and come before the order, where
 * their faults would show as missing values. */
tw_status tw_verify_mesh(tw_verifier *v);
/* One of those rules. */
tw_status tw_verify_multicasts(tw_verifier *v, tw_arena *scratch);

static inline const tw_buffer *tw_buffer_at(const tw_verifier *v, int buffer) {
    return &v->program->buffers.items[buffer];
}

/* How far each core's elements of a buffer are from the last core's, in sets. */
static inline int64_t tw_core_step(const tw_buffer *buffer) {
    return tw_is_in_core(buffer->memory) && buffer->role != TW_BUFFER_RING ? buffer->elements : 0;
}

/* Whether earlier stages wrote all that this stage's cores could read. */
bool tw_is_wholly_written(const tw_verifier *v, int buffer);

/* "load: copy on core (1, 0) at i = 3". `values` may be NULL. */
const char *tw_describe(const tw_verifier *v, const tw_statement *statement, const int64_t *values);
/* "element 12 of 'a'", for an element as sets number it. */
const char *tw_describe_element(const tw_verifier *v, int buffer, int64_t element);

/* These put the file, the line and the layer before the cause. */
tw_status tw_fault_at_line(const tw_verifier *v, tw_status status, int line, const char *format,
                           ...) TW_PRINTF(4);
tw_status tw_fault(const tw_verifier *v, const tw_statement *statement, const int64_t *values,
                   const char *format, ...) TW_PRINTF(4);

#endif
