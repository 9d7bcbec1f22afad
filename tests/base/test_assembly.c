#include "base/lexer.h"
#include "base/list.h"
#include "support/test.h"

static const tw_bitfield fields[] = {
    {"opcode", 120, 8, .style = TW_FIELD_HEX},
    {"address", 60, 8, .top_low = 100, .top_width = 2},
    {"weight", 0, 16, .style = TW_FIELD_SIGNED},
};
static const tw_bit_layout layout = TW_BIT_LAYOUT(fields);

TEST(a_table_encodes_decodes_and_prints) {
    const int64_t values[] = {0xa4, 0x2ff, -2};
    tw_word word = tw_bits_encode(&layout, values);
    tw_text text = {.arena = test_arena};
    tw_word_print_hex(&text, word, 32);
    tw_bits_print(&text, &layout, word);
    assert_string_equal(text.bytes,
                        "a40000200000000ff00000000000fffe opcode=0xa4 address=767 weight=-2");
    uint8_t bytes[16];
    int64_t again[3];
    tw_word_store(bytes, 16, word);
    tw_bits_decode(&layout, tw_word_load(bytes, 16), again);
    assert_int_equal(bytes[0], 0xa4);
    assert_memory_equal(values, again, sizeof values);
    assert_true(tw_bits_stray(&layout, word | 1 << 16) == 1 << 16);
    assert_ok(tw_field_check(&fields[2], -32768, &test_error));
    assert_refused(tw_field_check(&fields[1], 1024, &test_error), "from 0 to 1023");
}

TEST(tokens_know_their_place) {
    tw_asm_lexer lexer = {"a.s", "# title\r\n\r  add r1,,r2 ; sum\nhalt", "#;", 0};
    tw_asm_line line;
    assert_true(tw_asm_next_line(&lexer, &line));
    tw_span rest = line.code, token;
    for (int i = 0; i < 3; i++)
        assert_true(tw_asm_next_token(&rest, &token));
    assert_true(tw_span_is(token, "R2"));
    assert_refused(tw_asm_fail(&line, token, &test_error, "bad"), "a.s:3:11: bad");
    assert_false(tw_asm_next_token(&rest, &token));
    assert_true(tw_asm_next_line(&lexer, &line) && tw_span_is(line.whole, "halt"));
    assert_false(tw_asm_next_line(&lexer, &line));
}

TEST(numbers_saturate_and_keep_their_low_bits) {
    tw_numeral number;
    assert_true(tw_span_number(tw_span_of("-0X1f"), &number) && number.value == -31);
    assert_true(tw_span_number(tw_span_of("0x10000000000000005"), &number));
    assert_true(number.value == INT64_MAX && (uint64_t)number.bits == 5);
    const char *const bad[] = {"", "-", "0x", "0b2", "1 ", "1_0"};
    for (int i = 0; i < TW_LENGTH(bad); i++)
        assert_false(tw_span_number(tw_span_of(bad[i]), &number));
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(a_table_encodes_decodes_and_prints),
                                       CASE(tokens_know_their_place),
                                       CASE(numbers_saturate_and_keep_their_low_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
