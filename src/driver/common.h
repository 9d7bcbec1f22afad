/* The options that several actions or kinds of model share. */
#ifndef TW_DRIVER_COMMON_H
#define TW_DRIVER_COMMON_H

#include "driver/option.h"
#include "graph/weight_rules.h"
#include "nest/nest.h"
#include "tensor/named.h"

typedef enum { TW_NUMERICS_DEFAULT = -1, TW_NUMERICS_CHIP, TW_NUMERICS_F32 } tw_numerics;

/* Where an option is not given, its field is NULL, empty or 0, unless a comment says otherwise. */
typedef struct {
    const char *chip;
    tw_strings chip_keys; /* each is KEY=VALUE */
    const char *emit, *out;
    const char *csv, *page, *trace;
    bool timeline;
    int64_t threads;

    tw_bound_dims dims;
    tw_strings inputs, outputs, from, gradients;
    bool trains;
    int optimiser; /* a tw_optimiser_kind; negative if not given */

    int dtype; /* a tw_dtype; negative if not given */
    int64_t chips, tensor_parts;
    tw_weight_rules weights;
    tw_fusion fusion;
    int objective; /* a tw_objective */
    const char *mapping, *written_mapping;
    tw_strings programs;
    bool exact;

    tw_numerics numerics;
    int64_t seed; /* negative if not given */
    int64_t repeats;
    double tolerance; /* negative if not given */
    bool brief;
} tw_common_settings;

/* Any table may borrow these. A row's `actions` take it for every model that goes the ordinary way
 * through a graph. */
extern const tw_option_table tw_common_options;

#endif
