/* Mapping files: the parts of a schedule that the user has pinned. Zero means not pinned. */
#ifndef TW_MAP_PINS_MAPPING_H
#define TW_MAP_PINS_MAPPING_H

#include "base/table.h"
#include "base/yaml.h"
#include "map/search/schedule.h"

enum { TW_PIN_A, TW_PIN_B, TW_PIN_C, TW_PIN_OPERANDS };

extern const char *const tw_side_names[TW_SIDE_COUNT];
extern const char *const tw_operand_names[TW_PIN_OPERANDS];

typedef enum { TW_FETCH_FREE, TW_FETCH_NONE, TW_FETCH_SCRATCHPAD, TW_FETCH_SHARED } tw_fetch_pin;

/* Of the group that ends with a layer. */
struct tw_group_pins {
    const tw_yaml *entry;
    const tw_yaml *first; /* names its first layer; NULL if there is no such group */
    tw_fetch_pin fetch;
    int tile_count;
    int64_t tile[TW_MAX_AXES], sum_cores;
};

struct tw_pins {
    const tw_yaml *entry; /* its key is the pattern */
    int64_t grid[2];      /* cores along n, and along m; on a mesh, along x and y */
    tw_patch patch;
    unsigned splits; /* a bit for each that it allows */
    int64_t block[TW_SIDE_COUNT], subblock[TW_SIDE_COUNT];
    bool has_order, has_resident;
    tw_side order[TW_SIDE_COUNT];
    int64_t input_slots, output_slots;
    bool resident[TW_PIN_OPERANDS];
    tw_fetch_pin fetch; /* where earlier stages put the constants */
    int64_t sum_cores;
    tw_group_pins group;
};

struct tw_mapping {
    TW_LIST(tw_pins) pins;
    tw_table by_name;
    int64_t sub_batches;
    const tw_yaml *sub_batches_entry;
};

/* The entry with a layer's name, or else the last pattern that matches it, or NULL. The mapping may
 * be NULL too. */
const tw_pins *tw_entry_for(const tw_mapping *mapping, const char *layer);

bool tw_pins_spill(const tw_pins *pins);

/* The operand that a mapping file calls a, b or c, or NULL. */
const tw_work_operand *tw_pinned_operand(const tw_map_work *work, int which);

#endif
