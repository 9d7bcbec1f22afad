#include "driver/plugins.h"

#include <string.h>

const tw_action *const tw_actions[] = {
#define TW_ENTRY(name) &tw_action_##name,
#include "registry/actions.inc"
#undef TW_ENTRY
    NULL};

const tw_kind *const tw_kinds[] = {
#define TW_ENTRY(name) &tw_kind_##name,
#include "registry/kinds.inc"
#undef TW_ENTRY
    NULL};

const tw_emitter *const tw_emitters[] = {
#define TW_ENTRY(name) &tw_emitter_##name,
#include "registry/emitters.inc"
#undef TW_ENTRY
    NULL};

const tw_chip_source *const tw_chip_sources[] = {
#define TW_ENTRY(name) &tw_chip_source_##name,
#include "registry/chip_sources.inc"
#undef TW_ENTRY
    NULL};

const tw_backend *const tw_backends[] = {
#define TW_ENTRY(name) &tw_backend_##name,
#include "registry/backends.inc"
#undef TW_ENTRY
    NULL};

const tw_action *tw_find_action(const char *name) {
    for (const tw_action *const *action = tw_actions; *action; action++)
        if (strcmp((*action)->name, name) == 0)
            return *action;
    return NULL;
}
