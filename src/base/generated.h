/* A folder of generated files, such as a compiled program's. A record in it has the size and
 * checksum of each, which tells them from the user's own files and from those that the user has
 * edited. */
#ifndef TW_BASE_GENERATED_H
#define TW_BASE_GENERATED_H

#include "base/env.h"

/* Call it once all results are added. Refuses them if they would replace any file but an unchanged
 * generated one. The commit then also removes what this `generator` left earlier and no longer
 * writes, and renews the record. */
tw_status tw_record_generated(const tw_env *env, const char *generator, tw_error *err);

#endif
