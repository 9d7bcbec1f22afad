/* Any word disassembles to text that assembles back to it, and none upsets the executor. */
#include "support/test.h"

#include "base/random.h"
#include "targets/vtpu/execute.h"
#include "targets/vtpu/text.h"
#include "targets/vtpu/verify.h"

static const tw_chip *vtpu_with(const char *setting) {
    tw_chip *chip = TW_NEW(test_arena, tw_chip, 1);
    assert_ok(tw_chip_read(test_arena, "vtpu", &setting, 1, chip, &test_error));
    return chip;
}

/* Mostly near a valid instruction, since nearly all uniform words are illegal. */
static tw_word random_word(tw_random *random) {
    tw_word noise = (tw_word)tw_random_bits(random) << 64 | tw_random_bits(random);
    int64_t style = tw_random_between(random, 0, 9);
    if (style == 0)
        return noise;
    tw_vtpu_instruction in = {.opcode = (uint32_t)tw_random_between(random, 0, TW_VTPU_SYNC)};
    const tw_vtpu_format *format = &tw_vtpu_formats[in.opcode];
    for (const tw_vtpu_operand *at = format->operands;
         at && at - format->operands < format->operand_count; at++)
        *tw_vtpu_value(&in, at) = at->syntax == TW_VTPU_UNSPELLED ? at->fallback
                                  : at->syntax == TW_VTPU_TARGET
                                      ? (uint32_t)tw_random_between(random, 0, 0x4f)
                                      : (uint32_t)(tw_random_bits(random) >> (style < 3 ? 0 : 60));
    return tw_vtpu_encode(&in) ^ (tw_word)(style % 3 == 0) << tw_random_between(random, 0, 127);
}

static void expect_round_trips(const tw_chip *chip) {
    enum { COUNT = 20000 };
    tw_random random = {1};
    tw_word *words = TW_NEW(test_arena, tw_word, COUNT);
    for (int i = 0; i < COUNT; i++)
        words[i] = random_word(&random);
    tw_text text = {.arena = test_arena};
    tw_vtpu_print_assembly(&text, &(tw_vtpu_program){.words = words, .count = COUNT},
                           tw_vtpu_is_base(chip));
    tw_vtpu_program again;
    assert_ok(tw_vtpu_assemble(test_arena, "again.s", text.bytes,
                               &(tw_vtpu_text_options){.chip = chip}, &again, &test_error));
    assert_int_equal(again.count, COUNT);
    assert_memory_equal(again.words, words, COUNT * sizeof *words);
    int spelled = 0;
    for (int i = 0; i < COUNT; i++)
        spelled += again.lines[i].text[0] != '.';
    assert_in_range(spelled, COUNT / 4, COUNT * 9 / 10);
}

TEST(any_word_survives_disassembly) {
    expect_round_trips(vtpu_with("revision=wide"));
    expect_round_trips(vtpu_with("revision=base"));
}

TEST(the_verifier_foresees_exactly_the_executors_faults) {
    const tw_chip *chip = vtpu_with("scratchpad.size=1 KiB");
    tw_vtpu_machine *machine = tw_vtpu_machine_create(test_arena, chip);
    tw_random random = {2};
    int faults = 0;
    for (int i = 0; i < 10000; i++) {
        const tw_word words[] = {random_word(&random), (tw_word)TW_VTPU_HALT << 120};
        tw_vtpu_program program = {.words = words, .count = 2};
        tw_vtpu_verdict verdict;
        machine->pc = 0;
        tw_status status = tw_vtpu_execute(machine, &program, -1, &test_error);
        assert_int_equal(tw_vtpu_verify(test_arena, chip, &program, false, &verdict, &test_error),
                         status);
        faults += status != TW_OK;
    }
    assert_in_range(faults, 2000, 8000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(any_word_survives_disassembly),
        CASE(the_verifier_foresees_exactly_the_executors_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
