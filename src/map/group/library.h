/* What the library of a mesh chip's maker does beyond fusing. Only `vendor` imitates it. */
#ifndef TW_MAP_GROUP_LIBRARY_H
#define TW_MAP_GROUP_LIBRARY_H

#include "chip/mesh.h"
#include "map/mapper.h"

/* The mesh whose `vendor` rules the plan follows, or NULL. */
static inline const tw_mesh *tw_imitated_mesh(const tw_mapper *mapper) {
    return mapper->options->fusion == TW_FUSION_VENDOR ? tw_mesh_of(mapper->chip) : NULL;
}

/* setup.c: the cycles in which the library gets ready for a stage whose values are placed. */
int64_t tw_library_setup(const tw_mapper *mapper, const tw_group *group, bool is_first);

/* halo.c: appends a copy of the image that a nest's own works slide over, which they then read. */
void tw_add_halo(tw_mapper *mapper, const tw_nest *nest, tw_map_works *own, tw_map_works *works);

/* dense_groups.c: gives the mapper a graph in `arena` whose grouped convolutions are plain ones.
 * Nodes keep their numbers, so the new weights come after their users. */
tw_status tw_make_groups_dense(tw_arena *arena, tw_mapper *mapper, tw_error *err);
/* Gives the program the model's own convolutions back, and takes the zeros out of its `macs`. */
void tw_restore_groups(tw_program *program, const tw_graph *model);

#endif
