#include "snn/agenda.h"

static bool precedes(const tw_duty *a, const tw_duty *b) {
    if (a->step != b->step)
        return a->step < b->step;
    return a->kind != b->kind ? a->kind < b->kind : a->index < b->index;
}

static void sink(tw_agenda *agenda, int at) {
    tw_duty *heap = agenda->heap, moved = heap[at];
    for (int child; (child = 2 * at + 1) < agenda->count; at = child) {
        child += child + 1 < agenda->count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

tw_agenda tw_start_agenda(tw_arena *arena, const tw_network *network) {
    int most = network->populations.count + network->drives.count + network->rewards.count;
    tw_duty *heap = TW_NEW(arena, tw_duty, most), *end = heap;
    for (int i = 0; i < network->populations.count; i++)
        if (network->populations.items[i].wakes_at > 0)
            *end++ = (tw_duty){network->populations.items[i].wakes_at, TW_DUTY_WAKE, i};
    for (int i = 0; i < network->drives.count; i++)
        if (network->drives.items[i].step < network->drives.items[i].until)
            *end++ = (tw_duty){network->drives.items[i].step, TW_DUTY_STIMULATE, i};
    for (int i = 0; i < network->rewards.count; i++)
        *end++ = (tw_duty){network->rewards.items[i].step, TW_DUTY_REWARD, i};
    tw_agenda agenda = {network, heap, (int)(end - heap)};
    for (int i = agenda.count / 2 - 1; i >= 0; i--)
        sink(&agenda, i);
    return agenda;
}

bool tw_next_duty(tw_agenda *agenda, int step, tw_duty *duty) {
    if (agenda->count == 0 || agenda->heap[0].step > step)
        return false;
    *duty = agenda->heap[0];
    const tw_drive *drive =
        duty->kind == TW_DUTY_STIMULATE ? &agenda->network->drives.items[duty->index] : NULL;
    if (drive && drive->every < drive->until - duty->step)
        agenda->heap[0].step += drive->every;
    else
        agenda->heap[0] = agenda->heap[--agenda->count];
    sink(agenda, 0);
    return true;
}
