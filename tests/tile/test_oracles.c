/* The verifier and its parts against brute force, on seeded small cases. */
#include "tile/programs.h"

#include "base/random.h"
#include "base/text.h"
#include "tile/interleavings.h"
#include "tile/verify.h"
#include "tile/verify/cells.h"
#include "tile/verify/sets.h"

#include <string.h>

static tw_random generator;

static int64_t pick(int64_t low, int64_t high) {
    return tw_random_between(&generator, low, high);
}

enum { UNIVERSE = 1024 };

static void count_elements(const tw_set_axis *axes, int rank, int64_t at, int *counts) {
    if (!rank)
        counts[at]++;
    for (int64_t i = 0; rank && i < axes->count; i++)
        count_elements(axes + 1, rank - 1, at + i * axes->stride, counts);
}

static tw_set random_set(tw_set_space *space, int *counts, bool *repeats) {
    tw_set_axis axes[3];
    tw_set_builder builder;
    int64_t start = pick(380, 400);
    int rank = (int)pick(0, 3);
    tw_set_begin(&builder, start);
    for (int i = 0; i < rank; i++) {
        axes[i] = (tw_set_axis){pick(1, 8), pick(0, 1) ? pick(-2, 3) : pick(-16, 24)};
        tw_set_add_axis(&builder, axes[i].count, axes[i].stride);
    }
    count_elements(axes, rank, start, counts);
    *repeats |= builder.repeats;
    return tw_set_finish(space, &builder);
}

TEST(set_questions_give_the_first_answer) {
    generator = (tw_random){1};
    tw_set_space space = {.arena = test_arena, .budget = INT64_MAX};
    for (int trial = 0; trial < 5000; trial++) {
        int counts[2][UNIVERSE] = {{0}}, sizes[] = {(int)pick(1, 3), (int)pick(1, 6)};
        bool repeats[2] = {false, false};
        tw_set sets[2][6];
        for (int side = 0; side < 2; side++)
            for (int i = 0; i < sizes[side]; i++)
                sets[side][i] = random_set(&space, counts[side], &repeats[side]);
        int64_t common = TW_NO_ELEMENT, missing = TW_NO_ELEMENT, repeated = TW_NO_ELEMENT;
        for (int i = UNIVERSE - 1; i >= 0; i--) {
            common = counts[0][i] && counts[1][i] ? i : common;
            missing = counts[0][i] && !counts[1][i] ? i : missing;
            repeated = counts[0][i] > 1 ? i : repeated;
        }
        assert_int_equal(tw_sets_common(&space, sets[0], sizes[0], sets[1], sizes[1]), common);
        assert_int_equal(tw_sets_missing(&space, sets[0], sizes[0], sets[1], sizes[1]), missing);
        if (repeats[0])
            assert_int_not_equal(repeated, TW_NO_ELEMENT);
        else
            assert_int_equal(tw_sets_repeated(&space, sets[0], sizes[0]), repeated);
    }
}

static tw_expr random_expr(int depth) {
    const int variables[] = {TW_VAR_CORE, TW_VAR_X, TW_VAR_Y, TW_VAR_LOOP, TW_VAR_LOOP};
    if (!depth)
        return pick(0, 2) ? tw_expr_variable(test_arena, variables[pick(0, 4)])
                          : tw_expr_number(test_arena, pick(-9, 9));
    tw_expr_kind kind = (tw_expr_kind)pick(TW_EXPR_ADD, TW_EXPR_MAX);
    bool divides = kind == TW_EXPR_DIV || kind == TW_EXPR_MOD;
    tw_expr left = random_expr(depth - 1);
    return tw_expr_make(test_arena, kind, left,
                        divides ? tw_expr_number(test_arena, pick(1, 7))
                                : random_expr((int)pick(0, depth - 1)));
}

/* Checks the value at each point of the cell, and counts the visits. */
static void visit_points(tw_cell cell, tw_expr expr, tw_linear value, int visits[][20]) {
    if (!cell.rank) {
        cell.least[TW_VAR_X] = cell.least[TW_VAR_CORE] % cell.grid_x;
        cell.least[TW_VAR_Y] = cell.least[TW_VAR_CORE] / cell.grid_x;
        assert_int_equal(value.constant, tw_expr_value(expr, cell.least));
        visits[cell.least[TW_VAR_CORE]][cell.least[TW_VAR_LOOP]]++;
        return;
    }
    tw_coordinate last = cell.coordinates[--cell.rank];
    for (int64_t i = 0; i < last.count; i++) {
        visit_points(cell, expr, value, visits);
        cell.least[last.variable] += last.weight;
        value.constant += value.slopes[cell.rank];
    }
}

static void visit_cell(tw_cell cell, tw_expr expr, int visits[][20]) {
    tw_linear value;
    tw_cell rest;
    while (!tw_cell_evaluate(&cell, expr, &value))
        if (tw_cell_cut(&cell, &rest))
            visit_cell(rest, expr, visits);
    visit_points(cell, expr, value, visits);
}

TEST(cells_tile_the_iterations_and_give_true_values) {
    generator = (tw_random){2};
    for (int trial = 0; trial < 600; trial++) {
        int visits[12][20] = {{0}};
        tw_cell cell = {.grid_x = 3};
        tw_cell_add(&cell, TW_VAR_CORE, 0, 12);
        tw_cell_add(&cell, TW_VAR_LOOP, 0, 20);
        visit_cell(cell, random_expr(4), visits);
        for (int i = 0; i < 12 * 20; i++)
            assert_int_equal(visits[i / 20][i % 20], 1);
    }
}

static const char buffers[] =
    "tile 1 buffer in constant dram @0 f32[64] buffer d temporary dram @256 f32[64] "
    "buffer t temporary scratchpad @0 f32[8] buffer r ring load -> store @64 f32[4] slots 2 "
    "buffer q ring store -> load @128 f32[4] ";

/* Correct programs, a statement to a line. Each '$' may become another small number. */
static const struct {
    const char *grid, *lines;
    bool is_decided; /* each counter has one sender, so the verifier refuses only true faults */
} seeds[] = {
    {"",
     "load: acquire r\nfor j in $2 { load: copy r[j * $2; 2:1] = in[i * 4; 2:1] }\nload: fence\n"
     "load: release r\nstore: acquire r\nstore: copy d[i * $4 + $0; 4:1] = r[$0; 4:1]\n"
     "store: fence\nstore: release r\n",
     true},
    {"",
     "load: wait b >= i - $1\nload: copy t[i % $2 * $2; 2:1] = in[i; 2:1]\nload: fence\n"
     "load: signal a by $1\nvector: wait a >= $1 * i + $1\n"
     "vector: map { t[4 + $0; 2:1] = t[i % $2 * 2; 2:1] }\nvector: signal b\n",
     true},
    {"",
     "if i < 7 { store: acquire q store: copy q[0; min($4, 9 - i):1] = in[0; min(4, 9 - i):1] }\n"
     "store: fence\nif i < 7 { store: release q }\nif i > $0 { load: acquire q }\n"
     "if i > $0 { load: copy t[0; 2:$1] = q[$1; 2:1] }\nload: fence\n"
     "if i > 0 { load: release q }\n",
     true},
    {"grid 2 1",
     "if i > $0 { store: copy t[0; 2:1] = d[x * $2 + $0; 2:1] }\nstore: fence\n"
     "store: copy d[x * $2; 2:$1] = in[i; 2:1]\nstore: fence\n",
     true},
    {"grid 2 1",
     "if x == 0 { load: wait b >= i - $0 }\nif x == 0 { load: copy d[$0; 2:1] = in[i; 2:1] }\n"
     "load: fence\nif x == 0 { load: signal a to (1, 0) }\nif x == 1 { load: wait a >= i + $1 }\n"
     "if x == 1 { load: copy t[0; 2:1] = d[$0; 2:1] }\nload: fence\n"
     "if x == 1 { load: signal b by $1 to (0, 0) }\n",
     true},
    {"grid 2 1",
     "store: acquire q\nstore: signal a to (0, 0)\nif x == 0 { store: wait a >= $2 * i + $2 }\n"
     "if x == 0 { store: copy q[$0; 2:1] = in[i; 2:1] to (0, 0) .. (1, 0) }\nstore: fence\n"
     "if x == 0 { store: signal b by $1 to (0, 0) .. (1, 0) }\nstore: wait b >= i + $1\n"
     "store: release q\nload: acquire q load: copy t[0] = q[$1] load: fence load: release q\n",
     false},
};

static const char *vary_numbers(const char *line, size_t length) {
    tw_text text = {.arena = test_arena};
    for (size_t i = 0; i < length; i++) {
        if (line[i] != '$') {
            tw_append(&text, line + i, 1);
        } else if (pick(0, 9) == 0) {
            tw_print(&text, "%d", (int)pick(1, 3));
            i++;
        }
    }
    return text.bytes;
}

static const char *mutate(const char *source) {
    static const char *const guards[] = {"i != 5", "i < 6", "i > 0", "i % 2", "i % 4 < 3", "x < 1"};
    tw_strings lines = {0};
    for (const char *at = source; *at; at = strchr(at, '\n') + 1)
        TW_PUSH(test_arena, lines, vary_numbers(at, strcspn(at, "\n")));
    for (int64_t changes = pick(0, 2); changes > 0; changes--) {
        const char **line = &lines.items[pick(0, lines.count - 2)], *first = line[0];
        int64_t change = pick(0, 5);
        if (change < 3) {
            line[0] = line[1];
            line[1] = first;
        } else if (change < 5) {
            *line = tw_format(test_arena, "if %s { %s }", guards[pick(0, 5)], first);
        } else {
            *line = pick(0, 1) ? "" : tw_format(test_arena, "%s %s", first, first);
        }
    }
    tw_text text = {.arena = test_arena};
    for (int i = 0; i < lines.count; i++)
        tw_print(&text, "%s\n", lines.items[i]);
    return text.bytes;
}

TEST(the_verifier_agrees_with_every_interleaving) {
    generator = (tw_random){3};
    int accepted[TW_LENGTH(seeds)] = {0}, trials = 300;
    for (int trial = 0; trial < trials * TW_LENGTH(seeds); trial++) {
        int seed = trial % TW_LENGTH(seeds);
        const char *text = tw_format(test_arena, "%s stage %s counters a, b { for i in 8 {\n%s} }",
                                     buffers, seeds[seed].grid, mutate(seeds[seed].lines));
        tw_program *program = tile_test_parse(text);
        bool passes = tw_verify(test_arena, program, &tile_test_chip, &test_error) == TW_OK;
        if (!passes && strstr(test_error.message, "differ by"))
            continue;
        const char *fault = fault_in_any_interleaving(test_arena, program);
        if (passes ? fault != NULL : !fault && seeds[seed].is_decided)
            fail_msg("%s\n%s", text, passes ? fault : test_error.message);
        accepted[seed] += passes;
    }
    for (int seed = 0; seed < TW_LENGTH(seeds); seed++)
        assert_in_range(accepted[seed], trials / 10, trials * 9 / 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(set_questions_give_the_first_answer),
        CASE(cells_tile_the_iterations_and_give_true_values),
        CASE(the_verifier_agrees_with_every_interleaving),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
