/* The chip's replies to commands, through the public API. tests/python/test_n1_rtl.py holds it to
 * recordings of the RTL. */
#include "snn/n1/listing.h"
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
    assert_replies(device, "RUN steps=0", "DD00000200"); /* at power-on every neuron fires */
    assert_ok(send(device,
                   "NEURON core=0 neuron=0..255 id=0 value=1000\n"
                   "NEURON core=1 neuron=0..255 id=0 value=1000\n"
                   "NEURON core=0 neuron=2/0/1 id=31 value=32767\nRUN steps=1",
                   &(const char *){0}));
    assert_replies(device,
                   "INDEX core=0 neuron=0 base=5 format=0 count=1\n"
                   "POOL core=0 address=5 source=0 target=1 compartment=0 weight=500\n"
                   "DELAY core=0 address=5 delay=1\n"
                   "stimulus current=2000, core=0, neuron=0 # in any order\n"
                   "RUN steps=1\nSTATUS\nCLEAR_COUNTERS payload=0",
                   "AAAAAAAA"
                   "DD00000001"
                   "0000000003"
                   "AA");
    assert_replies(device, PROBE(0, 2) PROBE(5, 11) "RUN steps=2\n" PROBE(1, 0),
                   "0064"
                   "01F4"
                   "DD00000000"
                   "01F4");
    /* -1000 loses -26 at a decay of 100. */
    assert_replies(device,
                   "NEURON core=0 neuron=2 id=17 value=100\nSTIMULUS core=0 neuron=2 "
                   "current=-1000\n,,\nRUN steps=2\n" PROBE(2, 13),
                   "AAAA"
                   "DD00000000"
                   "FC32");
}

TEST(faulty_commands_are_named_with_their_place) {
    static const char *const faults[][2] = {
        {"STATUS\nCONFIG flags=8\nSTIMULUS core=1 neuron=0 current=1\nRUN steps=1",
         "byte 9: RUN steps=1: the chip does not answer: asynchronous step 0"},
        {"POOL core=1 address=0 source=0 target=1 compartment=0 weight=1\nCONFIG flags=1\nRUN "
         "steps=1",
         "core 1 runs microcode that does not halt"},
        {"\nRUN steps=65536", "in.n1:2:11: steps is 65536"},
        {"RUN steps=3..2", "a range must count up"},
        {"RUN steps=1.2", "expected a number, found '1.2'"},
        {"RUN steps=1/", "expected a number, found ''"},
        {"RUN steps=1/2/65536", "in.n1:1:15: steps is 65536"},
        {"STIMULUS core=0/1 neuron=0..2 current=5",
         "'neuron' has 3 values, and another field has 2"},
        {"LEARN core=0 address=0 word=0..0xFFFFFFFF", "past the limit of 1 GiB"},
        {"; RUN steps=1", "in.n1: it has no commands"},
        {"RUN", "'steps' is missing"}};
    for (int i = 0; i < TW_LENGTH(faults); i++)
        assert_refused(send(open_device(), faults[i][0], &(const char *){0}), faults[i][1]);
    tw_n1_device *hung = open_device();
    assert_refused(send(hung, faults[1][0], &(const char *){0}), faults[1][1]);
    assert_refused(send(hung, "STATUS", &(const char *){0}), "still hung on byte 11");
    tw_bytes answer;
    assert_refused(tw_n1_device_send(open_device(), "\x05\x04\x00", 3, &answer.data, &answer.size,
                                     &test_error),
                   "byte 1: the stream is cut off");
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(the_chip_answers_commands_and_probes),
                                       CASE(faulty_commands_are_named_with_their_place)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
