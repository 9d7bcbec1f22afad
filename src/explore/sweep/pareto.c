#include "explore/sweep/pareto.h"

#include "base/order.h"

#include <math.h>
#include <stdlib.h>

static int by_workload_and_cost(const void *left, const void *right) {
    const tw_contender *a = left, *b = right;
    int order = tw_compare_int64s(&a->workload, &b->workload);
    for (int i = 0; i < TW_COSTS && order == 0; i++)
        order = tw_compare_doubles(&a->cost[i], &b->cost[i]);
    return order;
}

/* How many of the sorted values are at most `value`. */
static int rank_of(const double *sorted, int count, double value) {
    int low = 0;
    for (int high = count; low < high;) {
        int middle = (low + high) / 2;
        if (sorted[middle] <= value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* In sorted order only an earlier point can win, and it is as good in the first cost. A Fenwick
 * tree over the ranks of the second cost gives the least third cost among those as good in both. */
static void mark_workload(tw_arena *scratch, const tw_contender *all, int count, bool *on_front) {
    double *sorted = TW_NEW(scratch, double, count), *least = TW_NEW(scratch, double, count + 1);
    for (int i = 0; i < count; i++) {
        sorted[i] = all[i].cost[1];
        least[i + 1] = INFINITY;
    }
    qsort(sorted, (size_t)count, sizeof *sorted, tw_compare_doubles);
    for (int i = 0; i < count; i++) {
        if (i > 0 && by_workload_and_cost(&all[i - 1], &all[i]) == 0) {
            on_front[all[i].point] = on_front[all[i - 1].point];
            continue;
        }
        int rank = rank_of(sorted, count, all[i].cost[1]);
        double best = INFINITY;
        for (int at = rank; at > 0; at -= at & -at)
            best = fmin(best, least[at]);
        on_front[all[i].point] = all[i].cost[2] < best;
        for (int at = rank; at <= count; at += at & -at)
            least[at] = fmin(least[at], all[i].cost[2]);
    }
}

void tw_mark_pareto_front(tw_arena *scratch, tw_contender *all, int count, bool *on_front) {
    qsort(all, (size_t)count, sizeof *all, by_workload_and_cost);
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && all[end].workload == all[first].workload)
            end++;
        mark_workload(scratch, all + first, end - first, on_front);
    }
}
