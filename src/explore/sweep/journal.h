/* The finished points of a sweep. Each is a line of JSON, whether it comes from a thread, from
 * another rank or from an interrupted run, so that all three give the same row. Before
 * a point come lines with the stamps of the files that had been read by then. */
#ifndef TW_EXPLORE_SWEEP_JOURNAL_H
#define TW_EXPLORE_SWEEP_JOURNAL_H

#include "base/table.h"
#include "explore/sweep/sweep.h"

#include <stdio.h>

enum { TW_LONGEST_OUTCOME = 1 << 16 }; /* of a line, in bytes */

typedef struct {
    tw_figures totals;
    const char *reason; /* why the point is impossible, or NULL */
} tw_outcome;

typedef struct {
    tw_arena *arena;
    int count, finished;
    tw_outcome *outcomes;
    bool *is_finished;
    tw_strings notes; /* of all points, each once */
    tw_strings keys;  /* which the points share */
    tw_table note_index, key_index;
    const char *path; /* NULL if nothing is kept */
    FILE *file;
} tw_journal;

/* Takes over the points in the file if it is of the same sweep and no file has changed, and
 * otherwise starts it anew. */
tw_status tw_open_journal(const tw_env *env, const tw_sweep_settings *settings, int count,
                          tw_journal *journal, tw_error *err);
/* For when the rows are safely written. */
void tw_remove_journal(tw_journal *journal);

tw_status tw_encode_outcome(tw_arena *arena, int point, const tw_trial *trial, const char **line,
                            tw_error *err);
tw_status tw_encode_read(tw_arena *arena, const tw_read *read, const char **line, tw_error *err);
/* Takes a line of either kind. */
tw_status tw_record_line(tw_journal *journal, const char *line, size_t length, tw_error *err);

#endif
