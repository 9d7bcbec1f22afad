#include "chip/topology.h"

enum { MOST_AXES = 3 };

/* Chips are numbered along the first axis first. A torus is as near to a cube as its chips allow.
 */
static void find_sides(const tw_chip *chip, int64_t chips, int64_t sides[MOST_AXES]) {
    int axes = chip->topology == TW_TORUS_3D ? 3 : chip->topology == TW_TORUS_2D ? 2 : 1;
    for (int axis = MOST_AXES - 1; axis >= 0; axis--) {
        sides[axis] = axis ? 1 : chips;
        for (int64_t side = 2; axis && axis < axes && side * side * (axis > 1 ? side : 1) <= chips;
             side++)
            sides[axis] = chips % side ? sides[axis] : side;
        chips /= sides[axis];
    }
}

/* Along one axis after another, each the shorter way round. Counts the message on its links. */
static int64_t route(const int64_t *sides, int64_t from, int64_t to, int32_t *messages) {
    int64_t hops = 0;
    for (int64_t axis = 0, stride = 1; axis < MOST_AXES; stride *= sides[axis++]) {
        tw_chip_group line = {sides[axis], stride};
        int64_t ahead = (tw_rank_in(line, to) - tw_rank_in(line, from) + line.size) % line.size;
        bool goes_back = 2 * ahead > line.size;
        for (int64_t rank; (rank = tw_rank_in(line, from)) != tw_rank_in(line, to); hops++) {
            messages[(from * MOST_AXES + axis) * 2 + goes_back]++;
            from += ((rank + (goes_back ? line.size - 1 : 1)) % line.size - rank) * stride;
        }
    }
    return hops;
}

tw_ring_load tw_load_of_ring(tw_arena *scratch, const tw_chip *chip, int64_t chips,
                             tw_chip_group group) {
    if (chip->topology == TW_SWITCH)
        return (tw_ring_load){1, 1};
    int64_t sides[MOST_AXES];
    find_sides(chip, chips, sides);
    tw_arena *arena = tw_arena_create(scratch);
    int32_t *messages = TW_NEW(arena, int32_t, chips * MOST_AXES * 2);
    tw_ring_load load = {0};
    for (int64_t from = 0; from < chips; from++)
        load.hops += (double)route(sides, from, tw_next_chip(group, from), messages);
    load.hops /= (double)chips;
    for (int64_t i = 0; i < chips * MOST_AXES * 2; i++)
        load.sharers = tw_max(load.sharers, messages[i]);
    tw_arena_destroy(arena);
    return load;
}

/* Through a switch any chips make a ring; on a torus, those along one of its axes. */
static int64_t first_ring_size(const tw_chip *chip, int64_t chips, tw_chip_group group) {
    int64_t sides[MOST_AXES], size = 2;
    if (chip->topology == TW_SWITCH) {
        while (group.size % size)
            size++;
        return size;
    }
    find_sides(chip, chips, sides);
    for (int64_t axis = 0, end = 1; axis < MOST_AXES; axis++) {
        end *= sides[axis];
        if (end > group.stride && end % group.stride == 0 && group.size % (end / group.stride) == 0)
            return end / group.stride;
    }
    return group.size;
}

int tw_rings_of(const tw_chip *chip, int64_t chips, tw_chip_group group,
                tw_chip_group rings[TW_MOST_RINGS]) {
    int count = 0;
    while (group.size > 1) {
        int64_t size = first_ring_size(chip, chips, group);
        rings[count++] = (tw_chip_group){size, group.stride};
        group = (tw_chip_group){group.size / size, group.stride * size};
    }
    return count;
}
