/* The report of requests that were served. */
#include "serve/language/server.h"

#include "base/percentile.h"

#include <math.h>

enum { P50, P90, P99, LONGEST, RANKS };

static const double percents[RANKS] = {50, 90, 99, 100};

typedef struct {
    double at[RANKS]; /* 0 if there are no times */
} ranks;

static ranks ranks_of(tw_arena *scratch, const double *seconds, int count) {
    ranks found = {0};
    double *sorted = TW_CLONE(scratch, seconds, count);
    for (int i = 0; i < RANKS && count; i++)
        found.at[i] = tw_percentile(sorted, count, percents[i]);
    return found;
}

/* Of each request's mean time for a further token. */
static ranks ranks_of_pace(tw_arena *scratch, tw_lm_requests requests,
                           const tw_lm_outcome *outcome) {
    double *pace = TW_NEW(scratch, double, requests.count);
    int paced = 0;
    for (int i = 0; i < requests.count; i++)
        if (requests.items[i].output > 1)
            pace[paced++] = (outcome->last_token[i] - outcome->first_token[i]) /
                            (double)(requests.items[i].output - 1);
    return ranks_of(scratch, pace, paced);
}

void tw_lm_tail_latencies(tw_arena *scratch, tw_lm_requests requests, const tw_lm_outcome *outcome,
                          double *first_token, double *token) {
    *first_token = ranks_of(scratch, outcome->first_token, requests.count).at[P99];
    *token = ranks_of_pace(scratch, requests, outcome).at[P99];
}

static void add_latency(tw_report *report, tw_result_table *table, const char *key,
                        const char *label, ranks seconds) {
    static const char *const names[RANKS] = {"p50", "p90", "p99", "max"};
    tw_figure row[2 + RANKS] = {tw_figure_text("name", NULL, key),
                                tw_figure_text("meaning", "latency", label)};
    for (int i = 0; i < RANKS; i++)
        row[2 + i] = tw_figure_real(names[i], names[i], "s", seconds.at[i]);
    if (seconds.at[LONGEST] > 0)
        tw_report_add_row(report, table, row, TW_LENGTH(row));
}

void tw_lm_describe_service(const tw_lm_server *server, const tw_lm_outcome *outcome,
                            tw_report *report) {
    int count = server->requests.count;
    ranks first = ranks_of(report->arena, outcome->first_token, count), gaps;
    ranks pace = ranks_of_pace(report->arena, server->requests, outcome);
    for (int i = 0; i < RANKS; i++)
        gaps.at[i] = tw_gaps_percentile(&outcome->gaps, percents[i]);
    double mean_first = 0, further = (double)outcome->gaps.count;
    for (int i = 0; i < count; i++)
        mean_first += outcome->first_token[i] / count;
    const tw_figure figures[] = {
        tw_figure_integer("request_count", "requests", "", count),
        tw_figure_real("requests_per_second", "requests a second", "", count / outcome->seconds),
        tw_figure_real("mean_batch", "mean batch", "", further / fmax((double)outcome->steps, 1)),
        tw_figure_real("first_token_seconds", "first token, mean", "s", mean_first),
        tw_figure_real("token_seconds", "each further token, mean", "s",
                       outcome->gaps.sum / fmax(further, 1)),
        tw_figure_real("p99_first_token_seconds", NULL, "s", first.at[P99]),
        tw_figure_real("p99_token_seconds", NULL, "s", pace.at[P99]),
        tw_figure_real("longest_token_gap_seconds", NULL, "s", gaps.at[LONGEST])};
    for (int i = 0; i < TW_LENGTH(figures); i++)
        tw_report_add(report, figures[i]);
    const tw_lm_system *steps = server->steps->passes.system;
    tw_lm_total(
        &(tw_lm_run){steps,
                     server->prompts == server->steps ? NULL : server->prompts->passes.system,
                     outcome->seconds * steps->chip->clock, count + outcome->gaps.count,
                     outcome->sent_bytes},
        report);
    tw_result_table *table = tw_report_add_table(report, "latencies", "Latency of a request");
    add_latency(report, table, "first_token", "to the first token", first);
    add_latency(report, table, "token", "of its mean further token", pace);
    add_latency(report, table, "token_gap", "between two tokens", gaps);
    add_latency(report, table, "last_token", "to the last token",
                ranks_of(report->arena, outcome->last_token, count));
}
