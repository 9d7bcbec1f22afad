/* Learning rules as 32-bit words: assembling, printing and running them. */
#ifndef TW_SNN_N1_MICROCODE_H
#define TW_SNN_N1_MICROCODE_H

#include "base/text.h"
#include "snn/network.h"

enum { TW_N1_MOST_WEIGHT = 2000, TW_N1_MOST_ELIGIBILITY = 1000, TW_N1_FULL_TRACE = 100 };

#define TW_N1_HALT 0xD0000000U

/* Depression or potentiation. */
typedef struct {
    uint32_t words[TW_RULE_WORDS];
    int count;
} tw_n1_rule;

/* These two append. `name` is the place of errors, with line and column; NULL for none. */
tw_status tw_n1_assemble(tw_n1_rule *rule, const char *name, const char *text, tw_error *err);
tw_status tw_n1_add_word(tw_n1_rule *rule, uint32_t word, tw_error *err);

tw_learning tw_n1_custom_learning(tw_learning_mode mode, const tw_n1_rule *ltd,
                                  const tw_n1_rule *ltp);

/* As text that assembles to the same word. */
void tw_n1_print_microcode(tw_text *text, uint32_t word);

typedef struct {
    int trace1, trace2, weight, eligibility, reward;
} tw_n1_plastic;

/* Runs TW_RULE_WORDS words, which may change the weight or, with three factors, the eligibility. */
void tw_n1_run_microcode(const uint32_t *words, bool three_factor, tw_n1_plastic *synapse);

#endif
