/* Checking each operation's regions in all the cells that it runs in. */
#ifndef TW_TILE_VERIFY_EXPLORER_H
#define TW_TILE_VERIFY_EXPLORER_H

#include "tile/verify/cells.h"
#include "tile/verify/verifier.h"

/* A region in the present cell. */
typedef struct {
    tw_use use;
    bool is_empty;
    bool is_indexed; /* the side of a gather or scatter that its indices move */
    tw_linear offset, extents[TW_MAX_AXES];
} tw_extent_of_use;

typedef struct tw_explorer {
    tw_verifier *v;
    bool bounds_only;
    TW_LIST(const tw_statement *) blocks; /* around the statement, outermost first */
    TW_LIST(tw_cell) pending;
    const tw_statement *statement;
    tw_cell *cell;
    tw_status status;
    int use_count;
    tw_extent_of_use *uses[TW_MAX_USES], *spare;
    tw_linear receivers[4]; /* x0, y0, x1, y1 */
} tw_explorer;

/* Each of these returns false after a fault, or after asking for a cut of the cell. */
bool tw_evaluate_use(tw_explorer *e, tw_use use, tw_extent_of_use *found);
bool tw_check_bounds(tw_explorer *e);
bool tw_check_overlaps(tw_explorer *e);
bool tw_note_footprints(tw_explorer *e);

/* Records a fault in the cell's first iteration, and is false. */
#define TW_CELL_FAULT(e, ...) \
    ((e)->status = tw_fault((e)->v, (e)->statement, (e)->cell->least, __VA_ARGS__), false)

#endif
