#include "support/test.h"

#include "base/integer.h"
#include "base/random.h"
#include "map/place/profile.h"

TEST(peaks_equal_those_of_a_plain_array) {
    tw_random random = {1};
    for (int stages = 1; stages < 40; stages++) {
        tw_profile profile = tw_profile_create(test_arena, stages);
        int64_t plain[40] = {0};
        for (int step = 0; step < 100; step++) {
            int first = (int)tw_random_between(&random, 0, stages - 1);
            int last = (int)tw_random_between(&random, first, stages - 1);
            int64_t bytes = tw_random_between(&random, 0, 99), peak = 0;
            for (int stage = first; stage <= last; stage++) {
                peak = tw_max(peak, plain[stage]);
                plain[stage] += bytes;
            }
            assert_int_equal(tw_profile_peak(&profile, first, last), peak);
            tw_profile_add(&profile, first, last, bytes);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(peaks_equal_those_of_a_plain_array)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
