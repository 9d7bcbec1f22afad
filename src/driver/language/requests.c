#include "driver/language/requests.h"

#include "base/csv.h"
#include "driver/language/model.h"

#include <stdlib.h>

enum { ARRIVAL, PROMPT, OUTPUT, COLUMNS, LARGEST_FILE = 256 << 20 };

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

tw_status tw_lm_read_requests(tw_arena *arena, const char *path, tw_lm_requests *requests,
                              tw_error *err) {
    tw_csv csv;
    TW_TRY(tw_csv_read(arena, path, LARGEST_FILE, &csv, err));
    int header = -1, columns[COLUMNS] = {ARRIVAL, PROMPT, OUTPUT};
    int64_t number;
    if (csv.rows.count && !tw_parse_whole(tw_csv_field(csv.rows.items, PROMPT), &number))
        TW_TRY(tw_csv_header(&csv, headings, COLUMNS, COLUMNS, &header, columns, err));
    *requests = (tw_lm_requests){0};
    for (int i = header + 1; i < csv.rows.count; i++) {
        const tw_csv_row *row = &csv.rows.items[i];
        tw_lm_request request = {.line = row->line};
        if (row->count > (header < 0 ? COLUMNS : csv.rows.items[header].count))
            return tw_fail(err, TW_BAD_INPUT, "%s:%d: has more fields than there are columns", path,
                           row->line);
        TW_TRY(tw_csv_real(&csv, row, columns[ARRIVAL], "the arrival time", &request.arrival, err));
        TW_TRY(tw_csv_integer(&csv, row, columns[PROMPT], "the prompt's length", 1, TW_LM_LONGEST,
                              &request.prompt, err));
        TW_TRY(tw_csv_integer(&csv, row, columns[OUTPUT], "the output's length", 1, TW_LM_LONGEST,
                              &request.output, err));
        TW_PUSH(arena, *requests, request);
    }
    if (!requests->count)
        return tw_fail(err, TW_BAD_INPUT, "%s: has no requests", path);
    qsort(requests->items, (size_t)requests->count, sizeof *requests->items, by_arrival);
    for (int i = requests->count - 1; i >= 0; i--)
        requests->items[i].arrival -= requests->items[0].arrival;
    if (TW_LAST(*requests).arrival > 1e8)
        return tw_fail(err, TW_BAD_INPUT,
                       "%s:%d: arrives years after the first; times are in seconds", path,
                       TW_LAST(*requests).line);
    return TW_OK;
}
