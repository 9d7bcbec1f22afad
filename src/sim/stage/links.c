#include "sim/stage/links.h"

#include <math.h>

/* A core's byte counts include what jumps skipped, so they scale the copies that were stepped. */
double *tw_link_bytes(tw_arena *arena, const tw_stage_run *run) {
    const tw_decoded_stage *decoded = run->decoded;
    double(*stepped)[TW_COPY_TALLIES] = tw_alloc(decoded->arena, decoded->cores, sizeof *stepped);
    for (int i = 0; i < run->plan_uses.count; i++) {
        const tw_plan_use *use = &run->plan_uses.items[i];
        stepped[use->core][use->tally] += (double)use->uses * (double)tw_copied_bytes(use->plan);
    }
    int links = tw_link_count(decoded->mesh);
    double *bytes = TW_NEW(arena, double, links);
    for (int i = 0; i < run->plan_uses.count; i++) {
        const tw_plan_use *use = &run->plan_uses.items[i];
        const tw_flow *flow = &use->plan->flow;
        double all = (double)run->cores[use->core].totals[TW_COUNT_COPIED + use->tally];
        double moved =
            (double)use->uses * flow->remaining * all / fmax(1, stepped[use->core][use->tally]);
        for (const tw_load *load = flow->loads; load < flow->loads + flow->load_count; load++)
            if (load->resource < links)
                bytes[load->resource] += load->share * moved;
    }
    return bytes;
}

static tw_figure integer(const char *key, const char *label, int64_t value) {
    return (tw_figure){key, label, "", TW_FIGURE_INTEGER, .integer = value};
}

void tw_add_link_table(tw_result *result, const tw_chip *chip, const double *link_bytes) {
    const tw_mesh *mesh = tw_mesh_of(chip);
    double capacity = fmax(1, (double)result->total.cycles) * chip->noc.bandwidth / chip->clock;
    tw_result_table table = {.key = "links", .title = "Link load"};
    double busiest = 0;
    for (int i = 0; i < tw_link_count(mesh); i++) {
        tw_mesh_link link = tw_numbered_link(mesh, i);
        if (link.kind > TW_LINK_Y)
            continue;
        tw_mesh_node end = tw_link_end(mesh, link);
        double percent = 100 * link_bytes[i] / capacity;
        busiest = fmax(busiest, percent);
        const tw_figure row[] = {
            integer("network", NULL, link.noc),
            integer("x", NULL, link.node.x),
            integer("y", NULL, link.node.y),
            integer("to_x", NULL, end.x),
            integer("to_y", NULL, end.y),
            {"utilisation_percent", NULL, "%", TW_FIGURE_REAL, .real = percent}};
        tw_add_row(result->arena, &table, row, TW_LENGTH(row));
    }
    TW_PUSH(result->arena, result->tables, table);
    TW_PUSH(
        result->arena, result->figures,
        (tw_figure){"busiest_link_percent", "busiest link", "%", TW_FIGURE_REAL, .real = busiest});
}
