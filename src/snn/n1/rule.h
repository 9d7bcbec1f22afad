/* The chip's own microcode, which has 16 registers of 16 bits, and a network's rule in it. */
#ifndef TW_SNN_N1_RULE_H
#define TW_SNN_N1_RULE_H

#include "snn/n1/commands.h"
#include "snn/n1/microcode.h"

/* The chip has the operations of microcode.h and these, but each store takes a fixed register. */
enum { TW_N1_STORE_DELAY = TW_N1_HALT + 1, TW_N1_STORE_TAG };

/* R0 to R4 start as the partner's traces, and those after TW_N1_R_SPIKE_TIME as 0. */
enum {
    TW_N1_R_TRACE1 = 0,
    TW_N1_R_TRACE2 = 2,
    TW_N1_R_WEIGHT = 5,
    TW_N1_R_DELAY,
    TW_N1_R_TAG,
    TW_N1_R_ELIGIBILITY,
    TW_N1_R_REWARD,
    TW_N1_R_SPIKE_TIME,
    TW_N1_REGISTERS = 16
};

/* There are four programs: depression and potentiation, and the same with three factors. */
enum { TW_N1_PROGRAM_WORDS = TW_N1_MICROCODE_WORDS / 4 };

static inline int tw_n1_entry_point(bool three_factor, bool potentiates) {
    return (2 * three_factor + potentiates) * TW_N1_PROGRAM_WORDS;
}

/* The shift is the top three bits of the immediate. */
static inline tw_n1_instruction tw_n1_decode_for_chip(uint32_t word) {
    return (tw_n1_instruction){(int)(word >> 28),      (int)(word >> 24 & 15),
                               (int)(word >> 20 & 15), (int)(word >> 16 & 15),
                               (int)(word >> 13 & 7),  (int16_t)word};
}

void tw_n1_print_for_chip(tw_text *text, uint32_t word);

typedef struct {
    uint32_t words[TW_N1_MICROCODE_WORDS];
    bool reads_trace1, reads_trace2, reads_reward;
} tw_n1_chip_rule;

/* The built-in rule, or the network's microcode. */
tw_status tw_n1_translate_rule(const tw_learning *learning, tw_n1_chip_rule *rule, tw_error *err);

#endif
