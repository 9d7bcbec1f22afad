/* Clocks that share their parts, against plain arrays. */
#include "base/integer.h"
#include "base/random.h"
#include "support/test.h"
#include "tile/verify/clocks.h"

enum { CLOCKS = 6, STEPS = 400 };

static void compare_with_arrays(int size) {
    tw_random random = {(uint64_t)size};
    int64_t budget = 0;
    tw_clocks clocks = tw_clocks_create(test_arena, size, &budget);
    tw_clock trees[CLOCKS] = {0};
    int32_t *arrays = TW_NEW(test_arena, int32_t, CLOCKS * size);
    for (int step = 0; step < STEPS; step++) {
        int64_t to = tw_random_between(&random, 0, CLOCKS - 1);
        int64_t from = tw_random_between(&random, -CLOCKS, CLOCKS - 1);
        int32_t *own = arrays + to * size;
        if (from >= 0) {
            tw_clock_join(&clocks, &trees[to], trees[from]);
            for (int i = 0; i < size; i++)
                own[i] = (int32_t)tw_max(own[i], arrays[from * size + i]);
        } else {
            int index = 2 * (int)tw_random_between(&random, 0, size / 2 - 1);
            const int32_t times[] = {(int32_t)tw_random_between(&random, 0, step), step};
            tw_clock_advance(&clocks, &trees[to], index, times, 2);
            for (int i = 0; i < 2; i++)
                own[index + i] = (int32_t)tw_max(own[index + i], times[i]);
        }
        for (int i = 0; step % 20 == 0 && i < CLOCKS * size; i++)
            assert_int_equal(tw_clock_time(&clocks, trees[i / size], i % size), arrays[i]);
    }
}

TEST(clocks_of_every_height_equal_arrays) {
    compare_with_arrays(2);
    compare_with_arrays(34);
    compare_with_arrays(514);
    compare_with_arrays(8194);
}

static tw_status advance_for_long(void *context, tw_error *err) {
    (void)err;
    int64_t budget = 0;
    tw_clocks clocks = tw_clocks_create(context, 32768, &budget);
    tw_clock sender = NULL, receiver = NULL;
    for (int32_t time = 0; time < 10000; time++) {
        tw_clock_advance(&clocks, &sender, 20000, &time, 1);
        tw_clock_join(&clocks, &receiver, sender);
    }
    return tw_clock_time(&clocks, receiver, 20000) == 9999 ? TW_OK : TW_INTERNAL;
}

TEST(old_times_take_no_memory) {
    tw_quota quota = {.bytes_left = 16 << 10};
    tw_arena *arena = tw_arena_create(test_arena);
    tw_arena_limit(arena, &quota);
    tw_status status = tw_guard(advance_for_long, arena, &test_error);
    tw_arena_destroy(arena);
    assert_ok(status);
    assert_int_equal(quota.bytes_left, 16 << 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(clocks_of_every_height_equal_arrays),
                                       CASE(old_times_take_no_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
