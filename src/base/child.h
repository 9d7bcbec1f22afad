/* Running a program that is held in memory, as a child process.
 *
 * It is started afresh and not forked, so the caller's threads, locks and memory do not matter. */
#ifndef TW_BASE_CHILD_H
#define TW_BASE_CHILD_H

#include "base/file.h"

typedef struct {
    tw_bytes output; /* all that it wrote to standard output; it lives as long as the arena */
    int signal;      /* that ended it; 0 if none did, or if the caller reaps its own children */
} tw_child;

/* Waits for its end, so the program must limit itself. `arguments` end with NULL. It gets no
 * environment and no signal from the terminal, and its standard error is dropped. */
tw_status tw_run_child(tw_arena *arena, tw_bytes program, const char *const *arguments,
                       tw_child *child, tw_error *err);

#endif
