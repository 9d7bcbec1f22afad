/* What the files of the driver's folders define. FOLDER/NAME.c defines one constant, called
 * tw_TYPE_NAME, and the build puts it in that folder's table. */
#ifndef TW_DRIVER_PLUGINS_H
#define TW_DRIVER_PLUGINS_H

#include "driver/request.h"
#include "host/tape.h"

typedef tw_status tw_work(const tw_request *request, tw_report *report, tw_error *err);

/* actions/NAME.c */
typedef struct {
    const char *name;
    tw_option_table options;
    bool takes_model;
    bool varies_chip;       /* so --set may come without --chip */
    const char *also_takes; /* an action whose options for the kind of model hold here too */
    tw_work *perform;
} tw_action;

/* The strongest claim gets the model. */
typedef enum { TW_NOT_MINE, TW_MINE_BY_NAME, TW_MINE_BY_CONTENT } tw_claim;

/* kinds/NAME.c */
struct tw_kind {
    const char *name;     /* "an ONNX model" */
    const char *spelling; /* "FILE.onnx", for the list of what MODEL may be */
    tw_option_table options;
    /* Sees the model's name. The options are not yet parsed, and there is no chip. */
    tw_claim (*claims)(const tw_request *request);
    /* The graph as the model has it, not yet optimised. The inputs may bind its shapes. */
    tw_status (*graph)(const tw_request *request, const tw_named_tensors *inputs, tw_graph **graph,
                       tw_error *err);
    /* May be NULL. Adds how the model is to be stored on a chip. */
    tw_status (*storage)(const tw_request *request, tw_map_options *options, tw_error *err);
    /* Where one is NULL, the graph takes the ordinary way, with its options; without a graph the
     * action is refused. `sim` has a chip, fills report->result, and may be called from several
     * threads, each with its own request. `run` adds to report->outputs, and the driver writes
     * them. `check` sets report->failure if it does not hold. */
    tw_work *sim, *run, *check, *compile, *inspect;
};

/* emitters/NAME.c: what `compile --emit NAME` writes for a graph, with tw_write_out. */
typedef struct {
    const char *name;
    bool needs_chip, is_for_one_chip;
    tw_option_table options;
    tw_status (*emit)(const tw_request *request, const tw_tape *tape, tw_report *report,
                      tw_error *err);
} tw_emitter;

/* chip_sources/NAME.c: another simulator's configuration as CHIP. */
typedef struct {
    bool (*claims)(tw_arena *scratch, const char *source);
    /* Each setting is "key=value", of our own keys. */
    tw_status (*read)(tw_arena *arena, const char *source, const tw_strings *settings,
                      tw_chip *chip, tw_strings *notes, tw_error *err);
} tw_chip_source;

/* backends/NAME.c: a family of chips that does not take the tile program as it is. */
typedef struct {
    bool (*claims)(const tw_chip *chip);
    const tw_target *target;
    const char *refusal;  /* if the family runs no graphs: why not */
    tw_work *disassemble; /* the work of `disasm`; may be NULL */
} tw_backend;

#define TW_ENTRY(name) extern const tw_action tw_action_##name;
#include "registry/actions.inc"
#undef TW_ENTRY
#define TW_ENTRY(name) extern const tw_kind tw_kind_##name;
#include "registry/kinds.inc"
#undef TW_ENTRY
#define TW_ENTRY(name) extern const tw_emitter tw_emitter_##name;
#include "registry/emitters.inc"
#undef TW_ENTRY
#define TW_ENTRY(name) extern const tw_chip_source tw_chip_source_##name;
#include "registry/chip_sources.inc"
#undef TW_ENTRY
#define TW_ENTRY(name) extern const tw_backend tw_backend_##name;
#include "registry/backends.inc"
#undef TW_ENTRY

/* Each ends with NULL. */
extern const tw_action *const tw_actions[];
extern const tw_kind *const tw_kinds[];
extern const tw_emitter *const tw_emitters[];
extern const tw_chip_source *const tw_chip_sources[];
extern const tw_backend *const tw_backends[];

/* NULL if there is none. */
const tw_action *tw_find_action(const char *name);

#endif
