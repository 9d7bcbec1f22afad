/* What a runner needs of an executable, besides its public functions. */
#ifndef TW_API_EXECUTABLE_H
#define TW_API_EXECUTABLE_H

#include <tilewright/executable.h>

/* Loads the weights, unless that is done. */
tw_status tw_executable_load(tw_executable *executable, tw_error *err);

#endif
