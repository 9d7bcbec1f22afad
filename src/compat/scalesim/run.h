/* A whole SCALE-Sim run: its files in, its reports out. */
#ifndef TW_COMPAT_SCALESIM_RUN_H
#define TW_COMPAT_SCALESIM_RUN_H

#include "base/file.h"
#include "base/pool.h"
#include "base/text.h"
#include "compat/scalesim/topology.h"

/* A NULL path takes SCALE-Sim's default. */
typedef struct {
    const char *config, *topology, *layout, *folder;
    tw_ss_row_kind kind;
    bool traces;
    tw_outputs *outputs; /* for the caller to commit */
} tw_ss_job;

/* `summary` gets SCALE-Sim's standard output. */
tw_status tw_ss_run(tw_arena *arena, tw_pool *pool, const tw_ss_job *job, tw_text *summary,
                    tw_strings *notes, tw_error *err);

#endif
