#include "base/random.h"
#include "base/text.h"
#include "targets/tensix/classes.h"
#include "tile/programs.h"

typedef struct {
    tw_program *program;
    tw_kernel_classes classes;
} grouping;

static grouping group(const char *body) {
    tw_program *program =
        tile_test_parse(tw_format(test_arena, "tile 1 stage grid 4 3 counters c { %s }", body));
    return (grouping){program, tw_classes_of(test_arena, program, program->stages.items)};
}

static tw_status prove(const grouping *g) {
    return tw_prove_classes(test_arena, g->program, g->program->stages.items, &g->classes,
                            &test_error);
}

TEST(classes_are_named_for_their_roles) {
    tw_program *program = tile_test_parse(
        "tile 1 buffer in input dram @0 f32[8] buffer out output dram @64 f32[24]\n"
        "stage grid 3 1 { buffer Block_7 ring load -> store @0 f32[8]\n"
        "  load: acquire Block_7\n"
        "  if x == 0 { load: copy Block_7[0; 8:1] = in[0; 8:1] to (0, 0) .. (2, 0) }\n"
        "  store: copy out[x * 8; 8:1] = Block_7[0; 8:1] }");
    tw_kernel_classes classes = tw_classes_of(test_arena, program, program->stages.items);
    const char *names[] = {"dm0_writer", "dm1_block_send", "dm1_block_recv", "compute_idle"};
    assert_int_equal(classes.count, TW_LENGTH(names));
    for (int i = 0; i < classes.count; i++)
        assert_string_equal(classes.items[i].name, names[i]);
    assert_memory_equal(classes.items[2].rectangles.items, (&(tw_rectangle){1, 0, 2, 0}),
                        sizeof(tw_rectangle));
}

TEST(what_only_the_place_changes_is_an_argument) {
    grouping g = group("if y < 1 { for i in x + 1 { load: signal c by i + x * 7 } }\n"
                       "if y > 0 { for j in y + 2 { load: signal c by j + core } }");
    assert_int_equal(g.classes.count, 3);
    const tw_class_member *last = &TW_LAST(g.classes.items[1].members);
    assert_int_equal(last->arguments[0], 4);
    assert_int_equal(last->arguments[1], 11);
    assert_ok(prove(&g));
}

TEST(the_proof_catches_a_wrong_argument_or_member) {
    for (int argument = 0; argument < 2; argument++)
        for (int change = -1; change <= 1; change += 2) {
            grouping g = group("for i in y + 1 { load: signal c by i + x }");
            g.classes.items[1].members.items[6].arguments[argument] += change;
            assert_refused(prove(&g), "the program of core (2, 1)");
        }
    grouping g = group("if x < 1 { load: signal c by 1 } if x > 0 { load: signal c by 2 }");
    g.classes.items[1].members.items[0].core = 1;
    assert_refused(prove(&g), "the program of core (1, 0)");
}

static void add_random_body(tw_text *text, tw_random *random, int depth) {
    static const char *const sites[] = {"x", "y", "core % 5", "min(x, y)", "3 - x", "2"};
    for (int i = 0; i < 2; i++) {
        const char *value = sites[tw_random_between(random, 0, TW_LENGTH(sites) - 1)];
        if (depth && tw_random_between(random, 0, 1))
            value = tw_format(test_arena, "%s + i%d", value,
                              (int)tw_random_between(random, 0, depth - 1));
        if (depth == 3 || tw_random_between(random, 0, 2) == 0) {
            tw_print(text, "%s: signal c by %s\n", tw_stream_names[tw_random_between(random, 0, 3)],
                     value);
            continue;
        }
        tw_print(text, "if %s > 1 { for i%d in %s - 1 {\n", value, depth,
                 sites[tw_random_between(random, 0, TW_LENGTH(sites) - 1)]);
        add_random_body(text, random, depth + 1);
        tw_print(text, "} }\n");
    }
}

TEST(random_stages_expand_back_and_launch_each_engine_once) {
    tw_random random = {3};
    for (int trial = 0; trial < 200; trial++) {
        tw_text body = {.arena = test_arena};
        add_random_body(&body, &random, 0);
        grouping g = group(body.bytes);
        assert_ok(prove(&g));
        int launches[TW_ENGINE_COUNT][12] = {0};
        for (const tw_kernel_class *each = g.classes.items;
             each < g.classes.items + g.classes.count; each++)
            for (int i = 0; i < each->members.count; i++)
                launches[each->engine][each->members.items[i].core]++;
        for (int i = 0; i < TW_ENGINE_COUNT * 12; i++)
            assert_int_equal(launches[i / 12][i % 12], 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(classes_are_named_for_their_roles),
                                       CASE(what_only_the_place_changes_is_an_argument),
                                       CASE(the_proof_catches_a_wrong_argument_or_member),
                                       CASE(random_stages_expand_back_and_launch_each_engine_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
