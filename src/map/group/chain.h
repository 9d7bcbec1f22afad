/* Chains: a work whose result goes block by block into the next product, and never to a memory of
 * its own. Attention is the one that matters: scores, softmax, and the product with the values. */
#ifndef TW_MAP_GROUP_CHAIN_H
#define TW_MAP_GROUP_CHAIN_H

#include "map/search/search.h"

/* `first` must be the only writer of `second`'s operand a, and `second` its only reader. Gives
 * false if their loops cannot be brought into step. */
bool tw_make_chain(tw_arena *arena, const tw_map_work *first, const tw_map_work *second,
                   tw_group *chain);

/* `sharing` has the second work's spans. */
void tw_search_chain(tw_arena *scratch, const tw_group *chain, const tw_schedule *sharing,
                     int64_t room, tw_shortlist *list);

#endif
