#include "support/test.h"

#include "base/random.h"
#include "explore/sweep/pareto.h"

static bool beats(const tw_contender *a, const tw_contender *b) {
    int better = 0, worse = 0;
    for (int i = 0; i < TW_COSTS; i++) {
        better += a->cost[i] < b->cost[i];
        worse += a->cost[i] > b->cost[i];
    }
    return a->workload == b->workload && better && !worse;
}

/* The few values make many ties. */
TEST(the_front_is_what_comparing_all_pairs_finds) {
    tw_random random = {1};
    for (int count = 0; count < 120; count++) {
        tw_contender *all = TW_NEW(test_arena, tw_contender, count);
        for (int i = 0; i < count; i++) {
            all[i] = (tw_contender){.point = i, .workload = tw_random_between(&random, 0, 1)};
            for (int c = 0; c < TW_COSTS; c++)
                all[i].cost[c] = (double)tw_random_between(&random, 0, 2 + count % 9);
        }
        bool *on_front = TW_NEW(test_arena, bool, count);
        tw_mark_pareto_front(test_arena, all, count, on_front);
        for (int i = 0; i < count; i++) {
            bool is_beaten = false;
            for (int j = 0; j < count; j++)
                is_beaten |= beats(&all[j], &all[i]);
            assert_int_equal(on_front[all[i].point], !is_beaten);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(the_front_is_what_comparing_all_pairs_finds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
