#include "base/random.h"
#include "chip/cover.h"
#include "support/test.h"

static uint32_t mask_of(tw_rectangle r, int width) {
    uint32_t mask = 0;
    for (int y = r.y0; y <= r.y1; y++)
        mask |= ((1U << (r.x1 - r.x0 + 1)) - 1) << (y * width + r.x0);
    return mask;
}

/* The oracle tries every rectangle that starts at the first core. */
static int fewest(uint32_t set, int width, int height, uint8_t *known) {
    if (!set || known[set])
        return known[set];
    int x = __builtin_ctz(set) % width, y = __builtin_ctz(set) / width, best = UINT8_MAX;
    for (int y1 = y; y1 < height; y1++)
        for (int x1 = x; x1 < width; x1++) {
            uint32_t piece = mask_of((tw_rectangle){x, y, x1, y1}, width);
            int count = piece & ~set ? best : 1 + fewest(set & ~piece, width, height, known);
            best = count < best ? count : best;
        }
    known[set] = (uint8_t)best;
    return best;
}

static void check(uint32_t set, int width, int height, uint8_t *known) {
    bool cores[32];
    for (int i = 0; i < width * height; i++)
        cores[i] = set >> i & 1;
    tw_rectangles cover = tw_cover(test_arena, cores, width, height);
    uint32_t covered = 0;
    for (int i = 0; i < cover.count; i++) {
        assert_int_equal(covered & mask_of(cover.items[i], width), 0);
        covered |= mask_of(cover.items[i], width);
    }
    assert_int_equal(covered, set);
    assert_int_equal(cover.count, fewest(set, width, height, known));
}

TEST(every_subset_of_four_by_four_gets_a_smallest_cover) {
    uint8_t *known = TW_NEW(test_arena, uint8_t, 1 << 16);
    for (uint32_t set = 0; set < 1 << 16; set++)
        check(set, 4, 4, known);
}

TEST(so_do_dense_shapes_with_holes) {
    uint8_t *known = TW_NEW(test_arena, uint8_t, 1 << 24);
    tw_random random = {7};
    for (int i = 0; i < 2000; i++) {
        uint64_t bits = tw_random_bits(&random);
        check((bits | bits >> 32) & 0xffffff, 6, 4, known);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(every_subset_of_four_by_four_gets_a_smallest_cover),
                                       CASE(so_do_dense_shapes_with_holes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
