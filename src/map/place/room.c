/* The scratchpad that the values leave to a stage's rings, and the choice that fits it. */
#include "map/mapper.h"

#include "base/integer.h"
#include "chip/mesh.h"

enum {
    /* Left free on a mesh, where an emitted formula keeps its constants and row sums in tiles. */
    KERNEL_TILE_BYTES = 48 << 10,
    /* Rooms come in this many sizes, so that layers of one shape usually get the same. */
    STEPS = 8,
    /* A search in more room serves if this many of its best candidates fit. */
    LEADERS = 4
};

static bool is_pinned(const tw_group *group) {
    return group->pins || group->works->pins;
}

int64_t tw_usable_scratchpad(const tw_chip *chip) {
    int64_t size = chip->scratchpad.size;
    return size - (tw_mesh_of(chip) ? tw_min(KERNEL_TILE_BYTES, size / STEPS) : 0);
}

int64_t tw_scratchpad_needed(const tw_chip *chip, const tw_group *group, int64_t bytes) {
    if (!tw_mesh_of(chip) || is_pinned(group))
        return bytes;
    return tw_add_sat(bytes, tw_min(KERNEL_TILE_BYTES, (bytes - 1) / (STEPS - 1)));
}

int64_t tw_room_beside(const tw_chip *chip, const tw_group *group, int64_t taken) {
    if (is_pinned(group))
        return chip->scratchpad.size - taken;
    int64_t usable = tw_usable_scratchpad(chip);
    int64_t rounded = usable - tw_round_up(taken, tw_max(chip->scratchpad.size / STEPS, 1));
    return rounded > 0 ? rounded : usable - taken;
}

/* A copy with the candidates that fit, made once for each room and purpose. */
static tw_choice *cut_down(tw_mapper *mapper, const tw_choice *whole, int64_t room,
                           bool to_polish) {
    tw_choices *choices = mapper->choices;
    const int64_t key[] = {(int64_t)(intptr_t)whole, room, to_polish};
    int64_t known = tw_table_get(&choices->copies, key, sizeof key);
    if (known >= 0)
        return choices->all.items[known];
    tw_choice *part = TW_CLONE(mapper->arena, whole, 1);
    part->room = room;
    part->found.candidates.items = NULL;
    part->found.candidates.count = part->found.candidates.capacity = 0;
    part->best = 0;
    part->cycles = 0;
    for (int i = 0; i < whole->found.candidates.count; i++) {
        if (whole->found.candidates.items[i].estimate.bytes > room)
            continue;
        if (i == whole->best) {
            part->best = part->found.candidates.count;
            part->cycles = whole->cycles;
        }
        TW_PUSH(mapper->arena, part->found.candidates, whole->found.candidates.items[i]);
    }
    tw_table_put(mapper->arena, &choices->copies, key, sizeof key, choices->all.count);
    TW_PUSH(mapper->arena, choices->all, part);
    return part;
}

tw_choice *tw_choice_within(tw_mapper *mapper, const tw_group *group, int64_t room, double *loss) {
    tw_allowance all = {tw_cores_for(mapper, group), tw_room_beside(mapper->chip, group, 0)};
    tw_choice *ample = tw_choice_for(mapper, group, all);
    int fitting = 0, count = ample->found.candidates.count;
    while (fitting < count && ample->found.candidates.items[fitting].estimate.bytes <= room)
        fitting++;
    tw_choice *choice = fitting == count ? ample
                        : fitting >= LEADERS
                            ? cut_down(mapper, ample, room, false)
                            : tw_choice_for(mapper, group, (tw_allowance){all.cores, room});
    if (loss && count)
        *loss += fmax(tw_estimated_cycles(choice) - tw_estimated_cycles(ample), 0);
    return choice;
}

tw_status tw_polish_within(tw_mapper *mapper, tw_choice **choice, int64_t room, tw_error *err) {
    /* Stages with less room share the choice, so it stays as it is. */
    *choice = cut_down(mapper, *choice, room, true);
    return tw_polish(mapper, *choice, err);
}
