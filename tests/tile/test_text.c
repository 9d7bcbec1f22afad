#include "support/test.h"

#include "base/random.h"
#include "tile/text.h"
#include "tile/walk.h"

#include <ctype.h>
#include <string.h>

/* Every construct, spelt as the printer spells it. */
static const char canonical[] =
    "tile 1\n"
    "program \"a \\\"quoted\\\" \\\\ name\\x0a\"\n"
    "note \"assumed\"\n"
    "parameter position in 0 .. 99 = 7\n"
    "\n"
    "buffer in input dram @0 bf16[4096] node 3\n"
    "buffer \"7up\" constant shared @64 int64[8]\n"
    "buffer out output dram @8192 f32[4096]\n"
    "input \"pixels\" f32[64,64] in in\n"
    "output \"sum\" f32[] in out\n"
    "\n"
    "layer \"twin\" kind \"Gemm\" macs 12 least_bytes 34\n"
    "layer \"twin\" kind \"Softmax\" macs 0 least_bytes 0\n"
    "\n"
    "stage 0 grid 2 3 counters ready, done {\n"
    "  buffer a ring load -> matrix @0 bf16[256] slots 2\n"
    "  for i in (position + 15) / 16 {\n"
    "    load: acquire a\n"
    "    load: copy a[0; 4:4, 4:1] = in[i % 3 * 64 - (x - y); min(4, 9 - i):64, (i + 1):-1] "
    "before (max(0, 1 - i), 0) padding -inf to (0, y) .. (1, y)\n"
    "    load: copy a[0; 8:1] = in[0; 8:0] gather \"7up\"[0; 8:1] axis 0 stride 64 limit 64\n"
    "    load: fence\n"
    "    if i > 0 and core < 4 or y > x {\n"
    "      load: signal ready by 2 to (x, 0)\n"
    "    }\n"
    "    load: release a\n"
    "    matrix: wait done >= i + 1\n"
    "    matrix: matmul a[0] = a[0; 4:1] * a[4; 4:1] as bf16 accumulate if i > 0\n"
    "    matrix: matmul a[0] += a[0; 4:1] * a[4; 4:1] as f32\n"
    "  }\n"
    "}\n"
    "\n"
    "stage \"twin\" {\n"
    "  vector: map rows 1 {\n"
    "    v1 = in[0; 4:4, 4:1]\n"
    "    v2 = in[16; 4:4, 4:1] as bf16\n"
    "    v3 = exp(v1 - reduce_max(v1))\n"
    "    out[0; 4:4, 4:1] = v3 / reduce_sum(v3) * (0.1 + f32(v2))\n"
    "    out[16; 4:1, 4:0] = select(v1 < -1e-30, reduce_argmax(v3) + 1, -3)\n"
    "    out[32; 4:4, 4:1] = 5 as int32\n"
    "  }\n"
    "}\n";

static tw_status parse(const char *text, tw_program **program) {
    return tw_program_parse(test_arena, "p.tile", text, program, &test_error);
}

static const char *reprint(const char *source) {
    tw_program *program;
    assert_ok(parse(source, &program));
    tw_text text = {.arena = test_arena};
    tw_program_print(&text, program);
    return text.bytes;
}

TEST(every_construct_survives_the_round_trip) {
    assert_string_equal(reprint(canonical), canonical);
}

TEST(line_ends_tabs_and_comments_change_nothing) {
    const char *const line_ends[] = {"\r\n", "\r", " # remark\n\n", "\n\xc2\xa0"};
    for (int i = 0; i < TW_LENGTH(line_ends); i++) {
        tw_text text = {.arena = test_arena};
        for (const char *at = canonical; *at; at++) {
            if (*at == '\n')
                tw_print(&text, "%s\t", line_ends[i]);
            else
                tw_append(&text, at, 1);
        }
        assert_string_equal(reprint(text.bytes), canonical);
    }
}

TEST(letter_case_changes_nothing) {
    assert_string_equal(
        reprint("TILE 1 Buffer t TEMPORARY Dram @0X10 F32[4] Stage { For i In 2 { Vector: Map {"
                "T[I + Core] = EXP(1) } } }"),
        reprint("tile 1 buffer t temporary dram @16 f32[4] stage { for i in 2 { vector: map {"
                "t[i + core] = exp(1) } } }"));
}

TEST(a_region_is_one_operand_however_it_is_spaced) {
    tw_program *program;
    assert_ok(parse("tile 1 buffer t state scratchpad @0 f32[4] stage { vector: map {"
                    "t[0;2:1] = t[2;2:1] + T[ 2; 2:1 ]  t[0; 2 : 1] = t[1; 2:1] } }",
                    &program));
    const tw_formula *formula = &program->stages.items->body.items->vector->formula;
    assert_int_equal(formula->inputs, 2);
    assert_int_equal(formula->outputs, 1);
}

static int count_fences(const char *body) {
    tw_program *program;
    assert_ok(parse(tw_format(test_arena, "tile 1 stage { %s }", body), &program));
    tw_flat_body flat = tw_flatten_stream(test_arena, program->stages.items, TW_STREAM_LOAD);
    tw_cursor cursor;
    tw_cursor_start(&cursor, &flat, program, program->stages.items, 0);
    int count = 0;
    while (tw_cursor_next(&cursor))
        count++;
    return count;
}

TEST(conditions_mean_what_they_say) {
    const struct {
        const char *condition;
        int count;
    } cases[] = {{"i < 3", 3},  {"i <= 3", 4},          {"i > 3", 6},
                 {"i >= 3", 7}, {"i == 3", 1},          {"i != 3", 9},
                 {"i % 4", 7},  {"(i - 5) / 2 < 0", 5}, {"i < 2 or i > 4 and i < 8", 5}};
    for (int i = 0; i < TW_LENGTH(cases); i++)
        assert_int_equal(count_fences(tw_format(test_arena, "for i in 10 { if %s { load: fence } }",
                                                cases[i].condition)),
                         cases[i].count);
    assert_int_equal(count_fences("for i in 5 { store: fence for j in i - 1 { load: fence } }"), 6);
}

TEST(faults_name_their_line) {
    const char *const cases[][2] = {
        {"", "p.tile:1: a tile program begins with 'tile 1'"},
        {"tile 2", "version 2"},
        {"tile 1\n\nbufer a", "p.tile:3: expected a declaration"},
        {"tile 1\nstage {\nload: acquire a\n}", "p.tile:3: no buffer 'a'"},
        {"tile 1\r\nstage {\r\nfor i in j {", "p.tile:3: 'j' is no enclosing loop"},
        {"tile 1\nstage { for i in i {", "'i' is no enclosing loop"},
        {"tile 1\nstage { for x in 2 {", "'x' already names"},
        {"tile 1\nstage { for i in 4 / 0 {", "divisor"},
        {"tile 1\nstage { for i in 99999999999999999999 {", "must be from"},
        {"tile 1\nstage { for i in 4294967296 * 4294967296 / 4294967296 {", "reaches 2^60"},
        {"tile 1\nlayer a macs 9223372036854775808", "macs must be from"},
        {"tile 1\nprogram \"a\\x00b\"", "other than \\x00"},
        {"tile 1\nstage {\nload: fence\n", "but the file ends"},
        {"tile 1\nprogram \"open\nstage", "p.tile:2: the quotes do not close"},
        {"tile 1\nbuffer a state dram @0 f32[4\nstage", "p.tile:2: expected ']'"},
        {"tile 1 buffer a state dram @0 int8[4] stage { vector: map { a[0] = 300 } }",
         "'300' is no value of int8"},
        {"tile 1 stage { vector: map { v = epx(1) } }", "the nearest is 'exp'"},
    };
    tw_program *program;
    for (int i = 0; i < TW_LENGTH(cases); i++)
        assert_refused(parse(cases[i][0], &program), cases[i][1]);
}

TEST(deep_or_long_text_is_refused) {
    const char *const cases[][3] = {{"for i in ", "(", "nest more than"},
                                    {"for i in ", "-", "nest more than"},
                                    {"", "if 1 {", "nest more than"},
                                    {"vector: map { v = ", "exp(", "nest more than"},
                                    {"vector: map { v = ", "1 + ", "more than 64 steps"},
                                    {"for i in ", "x + ", "more than 4096 operators"}};
    for (int i = 0; i < TW_LENGTH(cases); i++) {
        tw_text text = {.arena = test_arena};
        tw_print(&text, "tile 1 stage { %s", cases[i][0]);
        for (int k = 0; k < 20000; k++)
            tw_append(&text, cases[i][1], strlen(cases[i][1]));
        tw_program *program;
        assert_refused(parse(text.bytes, &program), cases[i][2]);
    }
}

TEST(damaged_text_is_refused_or_prints_stably) {
    tw_random random = {1};
    for (int trial = 0; trial < 1500; trial++) {
        char *text = TW_CLONE(test_arena, canonical, sizeof canonical);
        int64_t last = sizeof canonical - 2;
        text[tw_random_between(&random, 0, last)] =
            trial % 8 ? canonical[tw_random_between(&random, 0, last)] : 0;
        tw_program *program;
        if (parse(text, &program) != TW_OK) {
            assert_true(!strncmp(test_error.message, "p.tile:", 7) &&
                        isdigit(test_error.message[7]));
            continue;
        }
        const char *printed = reprint(reprint(text));
        assert_string_equal(reprint(printed), printed);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(every_construct_survives_the_round_trip),
        CASE(line_ends_tabs_and_comments_change_nothing),
        CASE(letter_case_changes_nothing),
        CASE(a_region_is_one_operand_however_it_is_spaced),
        CASE(conditions_mean_what_they_say),
        CASE(faults_name_their_line),
        CASE(deep_or_long_text_is_refused),
        CASE(damaged_text_is_refused_or_prints_stably),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
