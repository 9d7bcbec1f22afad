#include "serve/language/requests.h"

#include "base/csv.h"
#include "serve/language/language.h"

#include <stdlib.h>

enum { ARRIVAL, PROMPT, OUTPUT, COLUMNS };
enum { LARGEST_FILE = 64 << 20, MOST_GENERATED = 1 << 30, LATEST_ARRIVAL = 100000000 };

static const char *const headings[COLUMNS] = {
    "arrival|arrival time|arrival s|arrival time s|arrival seconds|arrived at|time|timestamp",
    "prompt|prompt length|prompt len|prompt tokens|input|input length|input tokens|context "
    "tokens|num prefill tokens",
    "output|output length|output len|output tokens|generate|generated tokens|num decode tokens"};

static int by_arrival(const void *left, const void *right) {
    const tw_lm_request *a = left, *b = right;
    return a->arrival != b->arrival ? (a->arrival > b->arrival) - (a->arrival < b->arrival)
                                    : a->line - b->line;
}

/* A table with no header has its columns in our order. */
static tw_status find_columns(const tw_csv *csv, int *header, int *columns, tw_error *err) {
    int64_t number;
    if (csv->rows.count && !tw_parse_whole(tw_csv_field(csv->rows.items, PROMPT), &number))
        return tw_csv_header(csv, headings, COLUMNS, COLUMNS, header, columns, err);
    *header = -1;
    for (int i = 0; i < COLUMNS; i++)
        columns[i] = i;
    return TW_OK;
}

static tw_status read_request(const tw_csv *csv, const tw_csv_row *row, const int *columns,
                              tw_lm_request *request, tw_error *err) {
    *request = (tw_lm_request){.line = row->line};
    TW_TRY(tw_csv_real(csv, row, columns[ARRIVAL], "the arrival time", &request->arrival, err));
    TW_TRY(tw_csv_integer(csv, row, columns[PROMPT], "the prompt's length", 1, TW_LM_LONGEST,
                          &request->prompt, err));
    return tw_csv_integer(csv, row, columns[OUTPUT], "the output's length", 1, TW_LM_LONGEST,
                          &request->output, err);
}

static tw_status read_rows(tw_arena *arena, const tw_csv *csv, tw_lm_requests *requests,
                           tw_error *err) {
    int header, columns[COLUMNS];
    TW_TRY(find_columns(csv, &header, columns, err));
    int width = header < 0 ? COLUMNS : csv->rows.items[header].count;
    int64_t generated = 0;
    for (int i = header + 1; i < csv->rows.count; i++) {
        const tw_csv_row *row = &csv->rows.items[i];
        if (row->count > width)
            return tw_fail(err, TW_BAD_INPUT, "%s:%d: has more fields than there are columns",
                           csv->path, row->line);
        tw_lm_request request;
        TW_TRY(read_request(csv, row, columns, &request, err));
        generated += request.output;
        if (generated > MOST_GENERATED)
            return tw_fail(err, TW_UNSUPPORTED,
                           "%s:%d: the outputs so far are past the limit of %d tokens", csv->path,
                           row->line, MOST_GENERATED);
        TW_PUSH(arena, *requests, request);
    }
    return TW_OK;
}

tw_status tw_lm_read_requests(tw_arena *arena, const char *path, tw_lm_requests *requests,
                              tw_error *err) {
    tw_arena *scratch = tw_arena_create(arena);
    tw_csv csv;
    *requests = (tw_lm_requests){0};
    TW_TRY(tw_csv_read(scratch, path, LARGEST_FILE, &csv, err));
    TW_TRY(read_rows(arena, &csv, requests, err));
    tw_arena_destroy(scratch);
    if (!requests->count)
        return tw_fail(err, TW_BAD_INPUT, "%s: has no requests", path);
    qsort(requests->items, (size_t)requests->count, sizeof *requests->items, by_arrival);
    for (int i = requests->count - 1; i >= 0; i--)
        requests->items[i].arrival -= requests->items[0].arrival;
    if (TW_LAST(*requests).arrival > LATEST_ARRIVAL)
        return tw_fail(err, TW_BAD_INPUT,
                       "%s:%d: arrives years after the first; times are in seconds", path,
                       TW_LAST(*requests).line);
    return TW_OK;
}
