/* What the kinds and actions that run TOGs share. */
#ifndef TW_DRIVER_STEPS_TOG_H
#define TW_DRIVER_STEPS_TOG_H

#include "compat/tog/launches.h"
#include "driver/steps.h"

typedef struct {
    tw_tog_options options;
    const char *attributes;
    const char *partition; /* its range depends on the chip; NULL for the first */
} tw_tog_model_settings;

#define TW_TOG_TIMING "sim sweep compare tenants"

/* Rows for a table whose settings have a tw_tog_options called `options`. */
#define TW_TOG_OPTIONS(type)                                                                    \
    {TW_OPTION("element-bits", NULL,                                                            \
               "a TOG that does not state its unit counts element_size in bits"),               \
     TW_AS_FLAG(type, options.sizes_in_bits), .actions = TW_TOG_TIMING " inspect"},             \
        {TW_OPTION("element-bytes", NULL, "such a TOG counts it in bytes"),                     \
         TW_AS_FLAG(type, options.sizes_in_bytes), .actions = TW_TOG_TIMING " inspect"},        \
        {TW_OPTION("byte-offsets", NULL, "take a TOG's loop offsets as bytes, as TOGSim does"), \
         TW_AS_FLAG(type, options.byte_offsets), .actions = TW_TOG_TIMING},                     \
        {TW_OPTION("sparse-dataflow", "auto|inner|outer|gustavson",                             \
                   "the dataflow of STONNE nodes (default: their operation's)"),                \
         TW_AS_CHOICE(type, options.dataflow, tw_sparse_dataflow_names),                        \
         .actions = TW_TOG_TIMING},                                                             \
    {                                                                                           \
        TW_COMMON("exact"), .actions = TW_TOG_TIMING                                            \
    }

/* The launches of a model that is a TOG or a request file. */
tw_status tw_read_tog_steps(const tw_request *request, const tw_tog_model_settings *settings,
                            const tw_tog_config *config, tw_tog_steps *steps, tw_error *err);

/* The work of `sim` for those two kinds, whose settings are tw_tog_model_settings. */
tw_status tw_time_tog(const tw_request *request, tw_report *report, tw_error *err);

#endif
