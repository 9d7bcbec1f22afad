#include "support/test.h"

#include "base/random.h"
#include "sim/event_queue.h"

enum { RESOURCES = 12, FLOWS = 150, AGENTS = 40 };

typedef struct {
    double alone[RESOURCES], crowded[RESOURCES]; /* bytes per tick */
    tw_flow *flows[FLOWS];
    int count;
} traffic;

static tw_flow *random_flow(tw_random *random, double fastest) {
    tw_load *loads = TW_NEW(test_arena, tw_load, RESOURCES);
    tw_flow flow = {.loads = loads, .most_rate = tw_random_unit(random) * fastest};
    flow.copies = (int)tw_random_between(random, 1, 3);
    for (int r = 0; r < RESOURCES; r++)
        if (tw_random_between(random, 0, 3) == 0)
            loads[flow.load_count++] = (tw_load){r, 0.1 + tw_random_unit(random)};
    return TW_CLONE(test_arena, &flow, 1);
}

/* The definition: nothing is overfull, and each flow is at its own limit or is among the fastest on
 * a full resource. */
static void assert_max_min_fair(const traffic *t) {
    double used[RESOURCES] = {0}, fastest[RESOURCES] = {0};
    int users[RESOURCES] = {0};
    for (int i = 0; i < t->count; i++) {
        const tw_flow *f = t->flows[i];
        for (const tw_load *load = f->loads; load < f->loads + f->load_count; load++) {
            used[load->resource] += f->rate * load->share * f->copies;
            fastest[load->resource] = fmax(fastest[load->resource], f->rate);
            users[load->resource]++;
        }
    }
    for (int i = 0; i < t->count; i++) {
        const tw_flow *f = t->flows[i];
        bool held_back = f->rate == f->most_rate;
        assert_true(f->rate <= f->most_rate);
        for (const tw_load *load = f->loads; load < f->loads + f->load_count; load++) {
            int r = load->resource;
            double fullness = used[r] / (users[r] > 1 ? t->crowded : t->alone)[r];
            assert_true(fullness < 1 + 1e-6);
            held_back |= fullness > 1 - 1e-6 && f->rate > fastest[r] * (1 - 1e-6);
        }
        assert_true(held_back);
    }
}

static void come_and_go(tw_random *random, int most) {
    traffic t = {0};
    tw_fairness *fairness = tw_fairness_create(test_arena, RESOURCES);
    for (int r = 0; r < RESOURCES; r++) {
        double rate = (double)tw_random_between(random, 1, 100), share = r % 3 ? 1 : 0.6;
        tw_set_capacities(fairness, r, 1, rate, share);
        t.alone[r] = rate / TW_TICKS_PER_CYCLE;
        t.crowded[r] = t.alone[r] * share;
    }
    for (int change = 0; change < 3 * FLOWS; change++) {
        if (t.count == most || (t.count && tw_random_between(random, 0, 3) == 0)) {
            tw_flow **leaver = &t.flows[tw_random_between(random, 0, t.count - 1)];
            tw_fairness_leave(fairness, *leaver);
            *leaver = t.flows[--t.count];
        } else {
            tw_fairness_join(fairness, t.flows[t.count++] = random_flow(random, 0.2 / most));
        }
        if (tw_random_between(random, 0, 2) == 0)
            continue;
        const tw_rate_change *changes;
        for (int i = tw_share_fairly(fairness, &changes); i-- > 0;)
            changes[i].flow->rate = changes[i].rate;
        assert_max_min_fair(&t);
    }
}

TEST(rates_stay_max_min_fair_as_flows_come_and_go) {
    tw_random random = {3};
    for (int most = 2; most <= FLOWS; most += 1 + most / 2)
        come_and_go(&random, most);
}

TEST(a_flow_speeds_up_when_its_rival_ends) {
    tw_event_queue queue;
    tw_event_queue_start(test_arena, &queue, 2);
    queue.network.fairness = tw_fairness_create(test_arena, 1);
    tw_set_capacities(queue.network.fairness, 0, 1, 10, 1);
    tw_load load = {0, 1};
    tw_flow flows[] = {{100, 1e9, &load, 1, 1, .agent = 0}, {300, 1e9, &load, 1, 1, .agent = 1}};
    const int ends[] = {20, 40};
    tw_event event;
    for (int i = 0; i < 2; i++)
        tw_flows_start(&queue.network, &flows[i], 0);
    for (int i = 0; i < 2; i++) {
        assert_true(tw_next_event(&queue, &event));
        assert_ptr_equal(event.flow, &flows[i]);
        assert_int_equal(queue.now, ends[i] * TW_TICKS_PER_CYCLE);
    }
    assert_false(tw_next_event(&queue, &event));
}

TEST(timers_expire_in_order_however_they_are_reset) {
    tw_random random = {4};
    tw_event_queue queue;
    tw_event_queue_start(test_arena, &queue, AGENTS);
    tw_ticks timers[AGENTS];
    for (int i = 0; i < AGENTS; i++)
        timers[i] = TW_NEVER;
    for (int round = 0; round < 2000; round++) {
        for (int i = 0; i < 3; i++) {
            int agent = (int)tw_random_between(&random, 0, AGENTS - 1);
            timers[agent] = i ? queue.now + tw_random_between(&random, 0, 30) : TW_NEVER;
            tw_set_timer(&queue, agent, timers[agent]);
        }
        int first = 0;
        for (int i = 1; i < AGENTS; i++)
            first = timers[i] < timers[first] ? i : first;
        tw_event event;
        assert_true(tw_next_event(&queue, &event));
        assert_int_equal(event.agent, first);
        assert_int_equal(queue.now, timers[first]);
        timers[first] = TW_NEVER;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(rates_stay_max_min_fair_as_flows_come_and_go),
        CASE(a_flow_speeds_up_when_its_rival_ends),
        CASE(timers_expire_in_order_however_they_are_reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
