/* Reading a tenants file. */
#include "serve/tenants/tenancy.h"

#include "base/csv.h"
#include "base/integer.h"
#include "base/random.h"
#include "base/table.h"
#include "models/builtin.h"

#include <stdlib.h>
#include <string.h>

#define MOST_BYTES ((size_t)128 << 20)

enum { MODEL, NAME, PARTITION, ARRIVAL, RATE, COUNT, ATTRIBUTES, BATCH_DIM, DIMS, REMARK, COLUMNS };

static const char *const headings[COLUMNS] = {"model",
                                              "name|tenant",
                                              "partition",
                                              "arrival_ms",
                                              "rate|rate_per_second",
                                              "count",
                                              "attributes",
                                              "batch_dim",
                                              "dims",
                                              "remarks|remark|notes|note|comments|comment"};

typedef struct {
    tw_arena *arena;
    tw_csv csv;
    int columns[COLUMNS];
    const tw_tog_config *config;
    uint64_t seed;
    tw_table tenants; /* by name */
    tw_tenancy *tenancy;
} reader;

static const char *field(const reader *r, const tw_csv_row *row, int column) {
    return tw_csv_field(row, r->columns[column]);
}

static bool is_same(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "") == 0;
}

static tw_status find_tenant(reader *r, const tw_csv_row *row, int *number, tw_error *err) {
    const char *model = field(r, row, MODEL), *attributes = field(r, row, ATTRIBUTES);
    const char *path = r->csv.path, *batch_dim = field(r, row, BATCH_DIM);
    if (!*model)
        return tw_fail(err, TW_BAD_INPUT, "%s:%d: the model is missing", path, row->line);
    tw_tenant tenant = {
        .name = *field(r, row, NAME) ? field(r, row, NAME) : model,
        .model = tw_is_builtin(model) ? model : tw_path_beside(r->arena, path, model),
        .attributes = *attributes ? tw_path_beside(r->arena, path, attributes) : NULL,
        .batch_dim = *batch_dim ? batch_dim : NULL,
        .dims = field(r, row, DIMS),
        .line = row->line};
    if (tw_table_get_name(&r->tenants, tenant.name) < 0) {
        tw_table_put_name(r->arena, &r->tenants, tenant.name, r->tenancy->tenants.count);
        TW_PUSH(r->arena, r->tenancy->tenants, tenant);
    }
    *number = (int)tw_table_get_name(&r->tenants, tenant.name);
    const tw_tenant *first = &r->tenancy->tenants.items[*number];
    if (is_same(first->model, tenant.model) && is_same(first->attributes, tenant.attributes) &&
        is_same(first->batch_dim, tenant.batch_dim) && is_same(first->dims, tenant.dims))
        return TW_OK;
    return tw_fail(err, TW_BAD_INPUT,
                   "%s:%d: '%s' has another model, attributes or dimensions on line %d; give this "
                   "row a name of its own",
                   path, row->line, tenant.name, first->line);
}

static tw_status read_amount(const reader *r, const tw_csv_row *row, int column, const char *what,
                             double *value, tw_error *err) {
    *value = 0;
    if (!*field(r, row, column))
        return TW_OK;
    TW_TRY(tw_csv_real(&r->csv, row, r->columns[column], what, value, err));
    if (*value < 0 || (*value == 0 && column == RATE))
        return tw_fail(err, TW_BAD_INPUT, "%s:%d: %s must be %s", r->csv.path, row->line, what,
                       column == RATE ? "above 0" : "0 or more");
    return TW_OK;
}

/* Each row has random numbers of its own, so that adding a row changes no earlier one. */
static tw_status read_row(reader *r, const tw_csv_row *row, int ordinal, tw_error *err) {
    int64_t partition = 0, count = 1;
    double milliseconds, rate;
    int tenant = 0;
    TW_TRY(find_tenant(r, row, &tenant, err));
    if (*field(r, row, PARTITION))
        TW_TRY(tw_csv_integer(&r->csv, row, r->columns[PARTITION], "the partition", 0,
                              r->config->partitions - 1, &partition, err));
    TW_TRY(read_amount(r, row, ARRIVAL, "arrival_ms", &milliseconds, err));
    TW_TRY(read_amount(r, row, RATE, "the rate", &rate, err));
    if (*field(r, row, COUNT) || rate > 0)
        TW_TRY(tw_csv_integer(&r->csv, row, r->columns[COUNT], "the count", 1,
                              TW_MOST_TENANT_REQUESTS, &count, err));
    if (r->tenancy->requests.count + count > TW_MOST_TENANT_REQUESTS)
        return tw_fail(err, TW_UNSUPPORTED, "%s:%d: there are more than the limit of %d requests",
                       r->csv.path, row->line, TW_MOST_TENANT_REQUESTS);
    tw_random random = {tw_mix(tw_mix(r->seed) + (uint64_t)ordinal)};
    for (double seconds = milliseconds / 1e3; count > 0; count--) {
        seconds -= rate > 0 ? log(1 - tw_random_unit(&random)) / rate : 0;
        double cycle = seconds * r->config->chip->clock;
        if (cycle > (double)TW_TOG_LAST_CYCLE / 2)
            return tw_fail(err, TW_UNSUPPORTED, "%s:%d: a request arrives after cycle 2^48",
                           r->csv.path, row->line);
        tw_tenant_request request = {r->tenancy->requests.count, tenant, (int)partition,
                                     .arrival = llround(cycle)};
        TW_PUSH(r->arena, r->tenancy->requests, request);
    }
    return TW_OK;
}

/* A misspelt heading must not turn into a default. */
static tw_status check_headings(const reader *r, const tw_csv_row *header, tw_error *err) {
    for (int column = 0; column < header->count; column++) {
        bool is_known = !*header->fields[column];
        for (int i = 0; i < COLUMNS; i++)
            is_known |= r->columns[i] == column;
        if (!is_known)
            return tw_fail(err, TW_BAD_INPUT,
                           "%s:%d: the column '%s' is unknown or repeated; the columns are model, "
                           "name, partition, arrival_ms, rate, count, attributes, batch_dim, dims, "
                           "remarks",
                           r->csv.path, header->line, header->fields[column]);
    }
    return TW_OK;
}

static int by_arrival(const void *left, const void *right) {
    const tw_tenant_request *a = left, *b = right;
    return a->arrival != b->arrival ? (a->arrival > b->arrival) * 2 - 1 : a->number - b->number;
}

tw_status tw_read_tenancy(tw_arena *arena, const char *path, const tw_tog_config *config,
                          uint64_t seed, tw_tenancy *tenancy, tw_error *err) {
    *tenancy = (tw_tenancy){0};
    reader r = {arena, .config = config, .seed = seed, .tenancy = tenancy};
    int header;
    TW_TRY(tw_csv_read(arena, path, MOST_BYTES, &r.csv, err));
    TW_TRY(tw_csv_header(&r.csv, headings, COLUMNS, 1, &header, r.columns, err));
    const tw_csv_row *rows = r.csv.rows.items;
    TW_TRY(check_headings(&r, &rows[header], err));
    for (int i = header + 1, ordinal = 0; i < r.csv.rows.count; i++) {
        if (tw_csv_field(&rows[i], 0)[0] == '#')
            continue;
        if (rows[i].count > rows[header].count)
            return tw_fail(err, TW_BAD_INPUT, "%s:%d: the row has more fields than the header",
                           path, rows[i].line);
        TW_TRY(read_row(&r, &rows[i], ordinal++, err));
    }
    if (!tenancy->requests.items)
        return tw_fail(err, TW_BAD_INPUT, "%s: there are no requests", path);
    qsort(tenancy->requests.items, (size_t)tenancy->requests.count, sizeof(tw_tenant_request),
          by_arrival);
    return TW_OK;
}
