/* Learning rules: as a network gives them, and translated for the chip. */
#include "base/integer.h"
#include "base/random.h"
#include "snn/n1/core.h"
#include "snn/n1/rule.h"
#include "support/test.h"

#define ANY(low, high) ((int)tw_random_between(random, low, high))

TEST(microcode_assembles) {
    tw_n1_rule rule = {0};
    assert_ok(tw_n1_assemble(
        &rule, "rule",
        "shr temp0 trace1 3\n,\n\nLOADI R6, -9 ; low\nMUL R5, R5, R0, 7\nSTORE_W WEIGHT",
        &test_error));
    assert_memory_equal(rule.words,
                        ((uint32_t[]){0x4A030000, 0x8C00FFF7, 0x3B470000, 0x90800000, 0}), 20);
    assert_refused(tw_n1_assemble(&rule, "rule", "NOP\nADD R1, R8, R2", &test_error),
                   "rule:2:9: expected a register");
    assert_refused(tw_n1_assemble(&rule, "rule", "HALT R1", &test_error), "one operand too many");
}

/* Neuron 0 fires, with one synapse to or from neuron 1. Returns what the rule stores to. */
static int learn_on_chip(tw_n1_core *core, const tw_learning *learning, bool potentiates,
                         const tw_n1_plastic *synapse) {
    tw_n1_chip_rule rule;
    assert_ok(tw_n1_translate_rule(learning, &rule, &test_error));
    memcpy(core->microcode, rule.words, sizeof rule.words);
    core->extent = 2;
    core->spiked[0] = 1;
    core->rows[0].count = !potentiates;
    core->inputs_written[0] = potentiates;
    core->inputs[0][0].source = 1;
    core->pool[0] = (tw_n1_entry){1, (int16_t)synapse->weight};
    core->eligibilities[0] = (int16_t)synapse->eligibility;
    core->histories[1].traces[TW_N1_R_TRACE1] = (uint8_t)synapse->trace1;
    core->histories[1].traces[TW_N1_R_TRACE2] = (uint8_t)synapse->trace2;
    core->clock.reward = (int16_t)synapse->reward;
    core->clock.passes = core->histories[1].passes = 1; /* where the generator's state is even */
    core->losses = (tw_n1_losses){0};
    bool three_factor = learning->mode == TW_LEARN_THREE_FACTOR;
    tw_n1_learn(core, TW_N1_LEARNS | (three_factor ? TW_N1_THREE_FACTOR : 0));
    return three_factor ? core->eligibilities[0] : core->pool[0].weight;
}

static uint32_t random_word(tw_random *random, bool three_factor) {
    int opcode = ANY(0, 5) ? ANY(0, 15) : three_factor ? TW_N1_STORE_E : TW_N1_STORE_W;
    return (uint32_t)opcode << 28 | (uint32_t)ANY(0, 4095) << 16 | (uint16_t)ANY(-300, 300);
}

static int built_in(bool three_factor, bool potentiates, const tw_n1_plastic *synapse) {
    int value = three_factor ? synapse->eligibility : synapse->weight, change = synapse->trace1 / 8;
    if (synapse->trace1 == 0)
        return value;
    return (int)(potentiates ? tw_min(value + change, three_factor ? 1000 : 2000)
                             : tw_max(value - change, three_factor ? -1000 : 0));
}

TEST(a_translated_rule_computes_the_same) {
    tw_chip chip;
    assert_ok(tw_chip_read(test_arena, "catalyst-n1", (const char *[]){"core.neurons=1"}, 1, &chip,
                           &test_error));
    tw_n1_design design = tw_n1_design_of(test_arena, &chip);
    tw_n1_core *core = tw_n1_create_core(test_arena, &design);
    tw_random *random = &(tw_random){0};
    int changed = 0;
    for (int i = 0; i < 20000; i++) {
        bool three_factor = ANY(0, 1), potentiates = ANY(0, 1);
        tw_learning learning = {three_factor ? TW_LEARN_THREE_FACTOR : TW_LEARN_STDP,
                                .has_microcode = i % 8 > 0};
        uint32_t *words = learning.microcode + (potentiates ? TW_RULE_WORDS : 0);
        for (int at = 0; at < TW_RULE_WORDS; at++)
            words[at] = random_word(random, three_factor);
        tw_n1_plastic given = {ANY(0, 3) ? ANY(0, 100) : 0, ANY(0, 100),
                               ANY(0, 9) ? ANY(-50, 2100) : ANY(0, 1) - 32768 * ANY(0, 1),
                               ANY(-1000, 1000), ANY(-300, 300)};
        tw_n1_plastic meant = given;
        tw_n1_run_microcode(words, three_factor, &meant);
        int wanted = !learning.has_microcode ? built_in(three_factor, potentiates, &given)
                     : three_factor          ? meant.eligibility
                                             : meant.weight;
        int got = learn_on_chip(core, &learning, potentiates, &given);
        if (core->losses.any && learning.has_microcode)
            continue;
        assert_int_equal(got, wanted);
        changed += wanted != (three_factor ? given.eligibility : given.weight);
    }
    assert_true(changed > 10000);
}

TEST(a_rule_too_long_for_the_chip_is_refused) {
    tw_n1_rule ltd = {0}, ltp = {0};
    for (int i = 0; i < TW_RULE_WORDS; i++)
        assert_ok(tw_n1_assemble(&ltp, NULL, i < 15 ? "SHR R2, R2, 1" : "STORE_W R2", &test_error));
    tw_learning learning = tw_n1_custom_learning(TW_LEARN_STDP, &ltd, &ltp);
    assert_refused(tw_n1_translate_rule(&learning, &(tw_n1_chip_rule){0}, &test_error),
                   "ltp takes 81 words");
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(microcode_assembles),
                                       CASE(a_translated_rule_computes_the_same),
                                       CASE(a_rule_too_long_for_the_chip_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
