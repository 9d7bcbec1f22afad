#include "compat/scalesim/row_wise.h"

/* MT19937, of Matsumoto and Nishimura (1998). */
enum { DEGREE = 624, MIDDLE = 397 };

typedef struct {
    uint32_t words[DEGREE];
    int at;
} twister;

static uint32_t next_bits(twister *t) {
    int next = (t->at + 1) % DEGREE;
    uint32_t joined = (t->words[t->at] & 0x80000000U) | (t->words[next] & 0x7fffffffU);
    uint32_t bits = t->words[(t->at + MIDDLE) % DEGREE] ^ joined >> 1 ^ (joined & 1) * 0x9908b0dfU;
    t->words[t->at] = bits;
    t->at = next;
    bits ^= bits >> 11;
    bits ^= bits << 7 & 0x9d2c5680U;
    bits ^= bits << 15 & 0xefc60000U;
    return bits ^ bits >> 18;
}

const int32_t *tw_ss_draw_kept(tw_arena *arena, uint32_t seed, int64_t filters, int64_t most) {
    twister t = {{seed}, 0};
    for (uint32_t i = 1; i < DEGREE; i++)
        t.words[i] = 1812433253U * (t.words[i - 1] ^ t.words[i - 1] >> 30) + i;
    uint32_t mask = 0;
    while (mask < most - 1)
        mask = mask * 2 + 1;
    int32_t *kept = TW_NEW(arena, int32_t, filters);
    for (int64_t i = 0; i < filters; i++)
        do
            kept[i] = 1 + (int32_t)(next_bits(&t) & mask);
        while (kept[i] > most);
    return kept;
}
