/* The blocks of a factor that a core reads again, kept in the shared memory between the readings.
 */
#ifndef TW_MAP_SEARCH_PANEL_H
#define TW_MAP_SEARCH_PANEL_H

#include "map/search/schedule.h"

typedef struct {
    int64_t blocks;   /* of each core; 0 if the factor has no panel */
    int64_t readings; /* of each block, of which only the first is from DRAM */
    unsigned loops;   /* by level: those that move through the panel; the others go over it again */
    int first_level;  /* the loops before it each fill the panel anew */
    int64_t address;
} tw_panel;

/* Those of a and b that fit the work's `panel_room`. The one that saves more comes first. */
void tw_find_panels(const tw_map_work *work, const tw_schedule *schedule, const tw_loops *loops,
                    tw_panel panels[TW_USE_B + 1]);

#endif
