#include "serve/tenants/report.h"

#include "base/percentile.h"

enum { MOST_ROWS_IN_TEXT = 50 };

typedef struct {
    TW_LIST(double) response, turnaround; /* seconds */
} times;

static void add_times(tw_arena *arena, times *to, const tw_tenant_request *request, double clock) {
    TW_PUSH(arena, to->response, (double)(request->start - request->arrival) / clock);
    TW_PUSH(arena, to->turnaround, (double)(request->finish - request->arrival) / clock);
}

static void add_spread(tw_arena *arena, tw_figures *figures, const char *name, double *values,
                       int count) {
    static const struct {
        const char *name;
        double percent;
        bool is_shown;
    } ranks[] = {{"p50", 50, true},
                 {"p90", 90, false},
                 {"p95", 95, false},
                 {"p99", 99, true},
                 {"max", 100, false}};
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    TW_PUSH(arena, *figures,
            tw_figure_real(tw_format(arena, "%s_seconds.mean", name),
                           tw_format(arena, "%s mean", name), "s", sum / count));
    for (int i = 0; i < TW_LENGTH(ranks); i++)
        TW_PUSH(arena, *figures,
                tw_figure_real(tw_format(arena, "%s_seconds.%s", name, ranks[i].name),
                               ranks[i].is_shown ? tw_format(arena, "%s %s", name, ranks[i].name)
                                                 : NULL,
                               "s", tw_percentile(values, count, ranks[i].percent)));
}

static void add_summary(tw_arena *arena, tw_figures *figures, const times *of) {
    TW_PUSH(arena, *figures,
            tw_figure_integer("request_count", "requests", "", of->response.count));
    add_spread(arena, figures, "response", of->response.items, of->response.count);
    add_spread(arena, figures, "turnaround", of->turnaround.items, of->turnaround.count);
}

static void list_requests(tw_report *report, const tw_tenancy *tenancy) {
    tw_result_table *table = tw_report_add_table(report, "requests", "Requests");
    double clock = report->result.clock;
    for (int i = 0; i < tenancy->requests.count; i++) {
        const tw_tenant_request *r = &tenancy->requests.items[i];
        tw_figure cells[] = {
            tw_figure_integer("request", "request", "", i),
            tw_figure_text("tenant", "tenant", tenancy->tenants.items[r->tenant].name),
            tw_figure_integer("partition", "partition", "", r->partition),
            tw_figure_integer("batch", "batch", "", r->batch),
            tw_figure_real("arrival_seconds", "arrival", "s", (double)r->arrival / clock),
            tw_figure_real("response_seconds", "response", "s",
                           (double)(r->start - r->arrival) / clock),
            tw_figure_real("turnaround_seconds", "turnaround", "s",
                           (double)(r->finish - r->arrival) / clock)};
        for (int j = 0; tenancy->requests.count > MOST_ROWS_IN_TEXT && j < TW_LENGTH(cells); j++)
            cells[j].label = NULL;
        tw_report_add_row(report, table, cells, TW_LENGTH(cells));
    }
}

void tw_report_tenants(tw_report *report, const tw_tenancy *tenancy) {
    tw_arena *arena = report->arena;
    tw_result *result = &report->result;
    times all = {0}, *by_tenant = TW_NEW(arena, times, tenancy->tenants.count);
    for (int i = 0; i < tenancy->requests.count; i++) {
        const tw_tenant_request *request = &tenancy->requests.items[i];
        add_times(arena, &all, request, result->clock);
        add_times(arena, &by_tenant[request->tenant], request, result->clock);
    }
    add_summary(arena, &result->figures, &all);
    tw_report_add(report, tw_figure_real("requests_per_second", "requests a second", "",
                                         tenancy->requests.count * result->clock /
                                             (double)result->total.cycles));
    list_requests(report, tenancy);
    tw_result_table *table = tw_report_add_table(report, "tenants", "Tenants");
    for (int i = 0; i < tenancy->tenants.count; i++) {
        tw_figures row = {0};
        TW_PUSH(arena, row, tw_figure_text("tenant", "tenant", tenancy->tenants.items[i].name));
        add_summary(arena, &row, &by_tenant[i]);
        tw_report_add_row(report, table, row.items, row.count);
    }
}
