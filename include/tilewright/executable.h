/* A model that is compiled once, and then timed, run and printed any number of times. */
#ifndef TILEWRIGHT_EXECUTABLE_H
#define TILEWRIGHT_EXECUTABLE_H

#include <tilewright/chip.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tw_executable tw_executable;

/* Takes the options of "run", for any model that is a graph. The job's inputs give shapes, and the
 * first values of sizes that depend on data; a run that finds other sizes compiles for those. It
 * compiles and verifies; the weights are loaded by the first run. */
TW_API tw_status tw_executable_create(const tw_job *job, tw_executable **executable, tw_error *err);
TW_API void tw_executable_destroy(tw_executable *executable);

/* As the options of these names. */
enum { TW_TIME_EXACT = 1, TW_TIME_TIMELINE = 2 };

/* The report of "sim", which may outlive the executable and the chip. `flags` is a sum of TW_TIME
 * flags. `chip` is NULL for the one that it was compiled for. Any other must be of the same family,
 * and the same program is verified and timed on it, with no new schedule. Several threads may time
 * one executable at once. */
TW_API tw_status tw_executable_time(const tw_executable *executable, const tw_chip *chip,
                                    unsigned flags, tw_report **report, tw_error *err);

/* Each returns false after the last. An input has no data. An output has that of the latest run,
 * until the next; it may point at that run's input. */
TW_API bool tw_executable_input(const tw_executable *executable, int index, tw_array *input);
TW_API bool tw_executable_output(const tw_executable *executable, int index, tw_array *output);

/* The inputs are in the model's order, and may not be the previous run's outputs. Only the first
 * run allocates. */
TW_API tw_status tw_executable_run(tw_executable *executable, const tw_array *inputs, int count,
                                   tw_error *err);

/* How many programs it has for the chip: more than one if the host runs layers between them. */
TW_API int tw_executable_launches(const tw_executable *executable);
/* The tile program of one launch, as `compile --emit tile` writes it. */
TW_API tw_status tw_executable_print(tw_executable *executable, int launch, const char **text,
                                     tw_error *err);
/* The host's program, as `compile --emit tape` lists it. */
TW_API tw_status tw_executable_print_tape(tw_executable *executable, const char **text,
                                          tw_error *err);

#ifdef __cplusplus
}
#endif

#endif
