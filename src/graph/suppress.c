/* Greedy non-maximum suppression. */
#include "graph/ops.h"

#include <string.h>

typedef struct {
    float low[2], high[2];
} box;

static box box_at(const tw_tensor *boxes, int64_t place) {
    box found;
    memcpy(&found, (const char *)boxes->data + place * sizeof found, sizeof found);
    return found;
}

static float area_of(const box *b) {
    return (b->high[0] - b->low[0]) * (b->high[1] - b->low[1]);
}

static bool overlaps(const box *a, const box *b, float most) {
    float shared = 1;
    for (int axis = 0; axis < 2; axis++) {
        float low = a->low[axis] > b->low[axis] ? a->low[axis] : b->low[axis];
        float high = a->high[axis] < b->high[axis] ? a->high[axis] : b->high[axis];
        if (high <= low)
            return false;
        shared *= high - low;
    }
    return shared / (area_of(a) + area_of(b) - shared) > most;
}

tw_status tw_compute_suppress(tw_cpu *cpu, const tw_node *node, const tw_tensor *args, void *result,
                              tw_error *err) {
    (void)cpu, (void)err;
    int64_t count = args[1].type.dims[1], room = node->type.dims[1];
    const uint8_t *may_stay = args[1].data;
    float most = (float)tw_load_scalar(TW_F32, args[2].data, 0).real;
    for (int64_t list = 0; list < node->type.dims[0]; list++) {
        int64_t *kept = (int64_t *)result + list * room, found = 0, first = list * count;
        for (int64_t place = 0; place < count && found < room; place++) {
            box candidate = box_at(&args[0], first + place);
            bool stays = may_stay[first + place];
            for (int64_t i = 0; stays && i < found; i++) {
                box better = box_at(&args[0], first + kept[i]);
                stays = !overlaps(&candidate, &better, most);
            }
            if (stays)
                kept[found++] = place;
        }
        while (found < room)
            kept[found++] = -1;
    }
    return TW_OK;
}
