#include "sim/stage/semaphore.h"

int tw_semaphore_in_flight(const tw_semaphore *semaphore, tw_ticks now) {
    int count = semaphore->increment_count;
    while (count && semaphore->increments[count - 1].arrives_at <= now)
        count--;
    return count;
}

void tw_semaphore_post(tw_semaphore *semaphore, int64_t amount, tw_ticks now, tw_ticks arrives_at) {
    semaphore->level = tw_add_sat(semaphore->level, amount);
    semaphore->posts++;
    semaphore->increment_count = tw_semaphore_in_flight(semaphore, now);
    if (arrives_at <= now)
        return;
    tw_increment *latest = &semaphore->increments[0];
    if (semaphore->increment_count == TW_MAX_INCREMENTS ||
        (semaphore->increment_count && latest->arrives_at == arrives_at)) {
        *latest = (tw_increment){tw_max(latest->arrives_at, arrives_at),
                                 tw_add_sat(latest->amount, amount)};
        return;
    }
    int at = semaphore->increment_count++;
    for (; at > 0 && semaphore->increments[at - 1].arrives_at <= arrives_at; at--)
        semaphore->increments[at] = semaphore->increments[at - 1];
    semaphore->increments[at] = (tw_increment){arrives_at, amount};
}

tw_ticks tw_semaphore_reaches(const tw_semaphore *semaphore, int64_t level, tw_ticks now) {
    int64_t without = semaphore->level;
    if (without < level)
        return TW_NEVER;
    for (int i = 0; i < semaphore->increment_count; i++) {
        without = tw_add_sat(without, -semaphore->increments[i].amount);
        if (without < level)
            return tw_max(now, semaphore->increments[i].arrives_at);
    }
    return now;
}
