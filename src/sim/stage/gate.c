#include "sim/stage/gate.h"

int tw_gate_unseen(const tw_gate *gate, tw_ticks now) {
    int count = gate->rise_count;
    while (count && gate->rises[count - 1].seen_at <= now)
        count--;
    return count;
}

void tw_gate_raise(tw_gate *gate, int64_t amount, tw_ticks now, tw_ticks seen_at) {
    gate->level = tw_add_sat(gate->level, amount);
    gate->raisings++;
    gate->rise_count = tw_gate_unseen(gate, now);
    if (seen_at <= now)
        return;
    tw_rise *latest = &gate->rises[0];
    if (gate->rise_count == TW_MAX_RISES || (gate->rise_count && latest->seen_at == seen_at)) {
        *latest = (tw_rise){tw_max(latest->seen_at, seen_at), tw_add_sat(latest->amount, amount)};
        return;
    }
    int at = gate->rise_count++;
    for (; at > 0 && gate->rises[at - 1].seen_at <= seen_at; at--)
        gate->rises[at] = gate->rises[at - 1];
    gate->rises[at] = (tw_rise){seen_at, amount};
}

tw_ticks tw_gate_reaches(const tw_gate *gate, int64_t level, tw_ticks now) {
    int64_t without = gate->level;
    if (without < level)
        return TW_NEVER;
    for (int i = 0; i < gate->rise_count; i++) {
        without = tw_add_sat(without, -gate->rises[i].amount);
        if (without < level)
            return tw_max(now, gate->rises[i].seen_at);
    }
    return now;
}
