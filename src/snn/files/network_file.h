/* The network file, which docs/n1.md describes. */
#ifndef TW_SNN_FILES_NETWORK_FILE_H
#define TW_SNN_FILES_NETWORK_FILE_H

#include "snn/network.h"

/* Whether it has the keys of one. It need not be valid. */
bool tw_looks_like_network_file(tw_arena *arena, const char *path);

tw_status tw_read_network_file(tw_arena *arena, const char *path, tw_network **network,
                               tw_error *err);

#endif
