/* A network's learning rules, in the SDK's 32-bit words: assembling them, and running them on the
 * host. rule.h turns them into the chip's. */
#ifndef TW_SNN_N1_MICROCODE_H
#define TW_SNN_N1_MICROCODE_H

#include "base/text.h"
#include "snn/network.h"

enum { TW_N1_MOST_WEIGHT = 2000, TW_N1_MOST_ELIGIBILITY = 1000 };

enum {
    TW_N1_NOP,
    TW_N1_ADD,
    TW_N1_SUB,
    TW_N1_MUL,
    TW_N1_SHR,
    TW_N1_SHL,
    TW_N1_MAX,
    TW_N1_MIN,
    TW_N1_LOADI,
    TW_N1_STORE_W,
    TW_N1_STORE_E,
    TW_N1_SKIP_Z,
    TW_N1_SKIP_NZ,
    TW_N1_HALT
};

typedef struct {
    int opcode, d, a, b, n, immediate;
} tw_n1_instruction;

tw_n1_instruction tw_n1_decode(uint32_t word);
const char *tw_n1_operation_name(int opcode);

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

typedef struct {
    int trace1, trace2, weight, eligibility, reward;
} tw_n1_plastic;

/* Runs TW_RULE_WORDS words, which may change the weight or, with three factors, the eligibility. */
void tw_n1_run_microcode(const uint32_t *words, bool three_factor, tw_n1_plastic *synapse);

#endif
