/* The chip's replies to commands, through the public API, and its microcode. */
#include "base/random.h"
#include "snn/n1/listing.h"
#include "snn/n1/microcode.h"
#include "support/test.h"

static void close_device(void *device) {
    tw_n1_device_destroy(device);
}

static tw_n1_device *open_device(void) {
    tw_n1_device *device;
    assert_ok(tw_n1_device_create("catalyst-n1-kria", &device, &test_error));
    tw_arena_defer(test_arena, close_device, device);
    return device;
}

static tw_status send(tw_n1_device *device, const char *listing, const char **replies) {
    tw_bytes stream, answer;
    TW_TRY(tw_n1_read_stream(test_arena, test_file("in.n1", listing), &stream, &test_error));
    TW_TRY(tw_n1_device_send(device, stream.data, stream.size, &answer.data, &answer.size,
                             &test_error));
    tw_text hex = {.arena = test_arena};
    for (size_t i = 0; i < answer.size; i++)
        tw_print(&hex, "%02X", answer.data[i]);
    *replies = tw_text_string(&hex);
    return TW_OK;
}

static void assert_replies(tw_n1_device *device, const char *listing, const char *wanted) {
    const char *replies = "";
    assert_ok(send(device, listing, &replies));
    assert_string_equal(replies, wanted);
}

#define PROBE(index, what) "PROBE core=0 index=" #index " what=" #what "\n"

TEST(the_chip_answers_commands_and_probes) {
    tw_n1_device *device = open_device();
    assert_replies(device,
                   "INDEX core=0 neuron=0 base=5 format=0 count=1\n"
                   "POOL core=0 address=5 source=0 target=1 compartment=0 weight=500\n"
                   "DELAY core=0 address=5 delay=1\n"
                   "stimulus current=2000, core=0, neuron=0 # in any order\n"
                   "RUN steps=0\nSTATUS\nCLEAR_COUNTERS payload=0",
                   "AAAAAAAA"
                   "DD00000001"
                   "0000000001"
                   "AA");
    assert_replies(device, PROBE(0, 4) PROBE(0, 2) PROBE(5, 11),
                   "0003"
                   "0064"
                   "01F4");
    /* A longer delay arrives while that spike is on its way. */
    assert_replies(device,
                   "RUN steps=1\nDELAY core=0 address=9 delay=40\nRUN steps=1\n" PROBE(1, 0),
                   "DD00000000"
                   "AA"
                   "DD00000000"
                   "01F1");
    /* 100 fades to 88 and 77 by eighths, and to 94 and 89 by sixteenths. */
    assert_replies(device, PROBE(0, 2) PROBE(0, 3),
                   "004D"
                   "0059");
    /* A step later the trace is 68, and the target's spike adds 68 / 8 to the eligibility, which
     * fades by 1. */
    assert_replies(
        device,
        "CONFIG flags=0x10\nSTIMULUS core=0 neuron=1 current=900\nRUN steps=1\n" PROBE(5, 12),
        "AAAA"
        "DD00000001"
        "0007");
    /* -1000 loses -26 at a decay of 100. */
    assert_replies(device,
                   "NEURON core=0 neuron=2 id=17 value=100\nSTIMULUS core=0 neuron=2 "
                   "current=-1000\nRUN steps=2\n" PROBE(2, 13),
                   "AAAA"
                   "DD00000000"
                   "FC32");
    /* As in the RTL, a neuron that is plain again has no current. */
    assert_replies(device, "NEURON core=0 neuron=2 id=17 value=0\n,,\nRUN steps=1\n" PROBE(2, 13),
                   "AA"
                   "DD00000000"
                   "0000");
}

TEST(faulty_commands_are_named_with_their_offset) {
    static const char *const faults[][2] = {
        {"STATUS\nSTIMULUS core=2 neuron=0 current=1",
         "byte 1: STIMULUS core=2 neuron=0 current=1: the core is 2"},
        {"STIMULUS core=0 neuron=256 current=1", "the neuron is 256"},
        {"DELAY core=0 address=4096 delay=1", "the address is 4096"},
        {"DELAY core=0 address=0 delay=64", "the delay is 64"},
        {"GLOBAL_ROUTE core=0 neuron=0 slot=4 to_core=1 to_neuron=0 weight=1", "the slot is 4"},
        {"INDEX core=0 neuron=0 base=0 format=3 count=1", "the format is 3"},
        {"INDEX core=0 neuron=0 base=4095 format=0 count=2", "past the pool"},
        {"INDEX core=0 neuron=7 base=0 format=2 count=257\nRUN steps=1",
         "byte 8: RUN steps=1: core 0: the row of neuron 7 runs past"},
        {"NEURON core=0 neuron=0 id=30 value=0", "parameter id 30"},
        {"NEURON core=0 neuron=0 id=6 value=16", "tau1 is 16"},
        {"LEARN core=0 address=32 word=0", "the address is 32"},
        {PROBE(0, 1), "probe 1"},
        {"CONFIG flags=8", "async"},
        {"DENDRITE_TREE core=0 neuron=0 parents=0", "not supported"},
        {"\nRUN steps=65536", "in.n1:2:11: steps is 65536"},
        {"; RUN steps=1", "in.n1: it has no commands"},
        {"RUN", "'steps' is missing"}};
    for (int i = 0; i < TW_LENGTH(faults); i++)
        assert_refused(send(open_device(), faults[i][0], &(const char *){0}), faults[i][1]);
    tw_bytes answer;
    assert_refused(tw_n1_device_send(open_device(), "\x05\x04\x00", 3, &answer.data, &answer.size,
                                     &test_error),
                   "byte 1: the stream is cut off");
    assert_refused(
        tw_n1_device_send(open_device(), "\x11", 1, &answer.data, &answer.size, &test_error),
        "unknown opcode 0x11");
    assert_refused(tw_n1_device_send(open_device(), "\x08\0\0\0\0\0\x10\0", 8, &answer.data,
                                     &answer.size, &test_error),
                   "INDEX has a reserved bit set");
}

TEST(microcode_prints_as_it_assembles) {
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
    tw_random random = {0};
    for (int i = 0; i < 1000; i++) {
        uint32_t word =
            (uint32_t)tw_random_bits(&random) & UINT32_MAX << tw_random_between(&random, 0, 28);
        tw_text text = {.arena = test_arena};
        tw_n1_print_microcode(&text, word);
        rule.count = 0;
        assert_ok(tw_n1_assemble(&rule, NULL, text.bytes, &test_error));
        assert_int_equal(rule.words[0], word);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(the_chip_answers_commands_and_probes),
                                       CASE(faulty_commands_are_named_with_their_offset),
                                       CASE(microcode_prints_as_it_assembles)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
