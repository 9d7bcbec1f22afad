/* A nest while it grows. It starts as the store of one node and works backwards: absorbing a node
 * replaces the load of that node by its computation, and by loads of its operands. */
#ifndef TW_NEST_DRAFT_H
#define TW_NEST_DRAFT_H

#include "nest/nest.h"

typedef enum {
    TW_TERM_STEP,   /* a step of the formula; a load of this kind may absorb any node */
    TW_TERM_SEALED, /* a load by the formula that may absorb only views, as the next three */
    TW_TERM_A,      /* the contraction's operands */
    TW_TERM_B,
    TW_TERM_INDICES,
    TW_TERM_PRODUCT, /* the contraction's result */
    TW_TERM_DEAD
} tw_term_kind;

typedef struct {
    tw_term_kind kind;
    tw_step step;     /* its args are terms, in no particular order */
    tw_access access; /* of a load or a store */
} tw_term;

typedef struct {
    tw_nest_kind kind;
    tw_id anchor;
    tw_ids nodes;
    int rank;
    tw_axis axes[TW_MAX_AXES]; /* of any roles, in any order */
    tw_scalar padding;
    bool has_any_rows; /* of any length */
    TW_LIST(tw_term) terms;
} tw_draft;

/* A shape with a stride for each dimension: how one tensor lies in another. */
typedef struct {
    int rank;
    int64_t offset, dims[2 * TW_MAX_RANK + 1], strides[2 * TW_MAX_RANK + 1];
} tw_embedding;

/* An index into a shape, as base + the sum of step * index over the draft's axes. */
typedef struct {
    int64_t base[2 * TW_MAX_RANK + 1], steps[2 * TW_MAX_RANK + 1][TW_MAX_AXES];
} tw_location;

/* Functions that give false or -1 may leave the draft half changed. */

/* axes.c */
tw_embedding tw_embedding_of(const tw_type *type);
int tw_draft_add_axis(tw_draft *draft, tw_axis_role role, int64_t extent);
unsigned tw_draft_axes(const tw_draft *draft, tw_axis_role role); /* those longer than 1 */
int64_t tw_draft_volume(const tw_draft *draft, unsigned axes);
/* Whether an axis is a loop that no window reads, and so may be split or merged. */
bool tw_draft_is_plain_loop(const tw_draft *draft, int axis);
/* The axis keeps its number and its windows, and the inner part comes after it. */
bool tw_draft_split_axis(tw_draft *draft, int axis, int64_t inner);
/* Leaves only its first index, so that the finished nest lacks it. */
void tw_draft_drop_axis(tw_draft *draft, int axis);
/* Drops a lone tap. A window that neither pads nor reads an element twice becomes plain strides. */
void tw_draft_simplify_window(tw_draft *draft, int axis);
/* Reads a term's row-major access as an index into `shape`, splitting axes where it must. */
bool tw_draft_locate(tw_draft *draft, int term, const tw_embedding *shape, tw_location *location);
tw_access tw_access_at(const tw_location *location, const tw_embedding *embedding, tw_id node);
/* Turns an access to the embedded tensor into one to `node`, in which it lies. */
bool tw_draft_look_through(tw_draft *draft, int term, const tw_embedding *embedding, tw_id node);

/* absorb.c */
bool tw_term_has_access(const tw_term *term);
bool tw_term_loads(const tw_term *term, tw_id node);
int tw_draft_add_term(tw_arena *arena, tw_draft *draft, tw_term term);
int tw_draft_add_load(tw_arena *arena, const tw_graph *graph, tw_draft *draft, tw_access access);
void tw_draft_add_store(tw_arena *arena, tw_draft *draft, int value, tw_access access);
/* The kept and row axes along which a term's access stands still. */
unsigned tw_draft_broadcast_axes(const tw_draft *draft, int term);
bool tw_draft_absorb(tw_arena *arena, const tw_graph *graph, tw_draft *draft, int term);
void tw_draft_merge_loads(tw_draft *draft);
/* The terms of a product, or of a depthwise convolution's formula. */
typedef struct {
    int a, b, sum;
} tw_factors;
tw_factors tw_draft_factors(const tw_draft *draft);

/* seed.c: the drafts that store a node, last to run first. */
typedef TW_LIST(tw_draft *) tw_drafts;
void tw_seed_drafts(tw_arena *arena, const tw_graph *graph, tw_id id, tw_drafts *drafts);

/* A value that a concatenation or a padding holds unchanged, and where. */
typedef struct {
    tw_id node;
    tw_embedding place;
} tw_piece;
typedef TW_LIST(tw_piece) tw_pieces;
tw_pieces tw_pieces_of(tw_arena *arena, const tw_graph *graph, tw_id id);
/* Such a padding is written whole, and its operand over it. */
bool tw_pads_between(const tw_node *node);

/* in_place.c: stores such pieces only in their places, and drops the drafts that copied them. */
void tw_store_pieces_in_place(tw_arena *arena, const tw_graph *graph, tw_drafts *drafts);

/* finish.c */
tw_draft tw_draft_clone(tw_arena *arena, const tw_draft *draft);
/* A finished nest, to be changed and finished again. */
tw_draft tw_draft_reopen(tw_arena *arena, const tw_nest *nest);
/* Whether it reduces, scans or stores once a row. If not, its row axes end as kept ones. */
bool tw_draft_needs_rows(const tw_draft *draft);
tw_nest tw_draft_finish(tw_arena *arena, tw_arena *scratch, tw_draft *draft);

#endif
