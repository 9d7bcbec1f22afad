#include "serve/language/requests.h"

#include "base/csv.h"
#include "base/random.h"
#include "serve/language/language.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ARRIVAL, PROMPT, OUTPUT, CACHED, COLUMNS, REQUIRED_COLUMNS = CACHED };
enum { LARGEST_FILE = 64 << 20, MOST_GENERATED = 1 << 30, LATEST_ARRIVAL = 100000000 };

#define MILLISECONDS "arrival ms|arrival time ms|time ms|timestamp ms"
#define MICROSECONDS "arrival us|arrival time us|time us|timestamp us"
#define NANOSECONDS "arrival ns|arrival time ns|time ns|timestamp ns"

/* With those of Vidur, Splitwise, ONNXim, BurstGPT and Azure's traces. */
static const char *const headings[COLUMNS] = {
    "arrival|arrival time|arrival s|arrival time s|arrival seconds|arrived at|arrival timestamp|"
    "time|timestamp|" MILLISECONDS "|" MICROSECONDS "|" NANOSECONDS,
    "prompt|prompt length|prompt len|prompt tokens|prompt size|input|input length|input len|"
    "input tokens|input toks|context tokens|num prefill tokens|request tokens",
    "output|output length|output len|output tokens|output toks|generate|generated tokens|"
    "num decode tokens|target length|token size|response tokens|response length|completion tokens",
    "cached|cached length|cached len|cached tokens"};

typedef struct {
    const tw_csv *csv;
    int columns[COLUMNS];
    double units_per_second; /* of the arrival column */
    bool holds_gaps;         /* each arrival counts from that of the row before */
    double elapsed;          /* the sum of those gaps */
    bool has_epoch;
    time_t epoch; /* of the first date, so that later ones keep their fractions */
} reader;

static int by_arrival(const void *left, const void *right) {
    const tw_lm_request *a = left, *b = right;
    return a->arrival != b->arrival ? (a->arrival > b->arrival) - (a->arrival < b->arrival)
                                    : a->line - b->line;
}

static void choose_unit(reader *r, const tw_csv_row *header, double clock) {
    static const struct {
        const char *headings;
        double per_second;
    } units[] = {{MILLISECONDS, 1e3}, {MICROSECONDS, 1e6}, {NANOSECONDS, 1e9}};
    for (int i = 0; i < TW_LENGTH(units); i++)
        if (tw_csv_column(header, units[i].headings) == r->columns[ARRIVAL])
            r->units_per_second = units[i].per_second;
    /* In ONNXim's files, `time` is the cycles since the previous request. */
    r->holds_gaps = tw_csv_column(header, "time") == r->columns[ARRIVAL] &&
                    tw_csv_column(header, "target length") == r->columns[OUTPUT];
    if (r->holds_gaps)
        r->units_per_second = clock;
}

/* A table with no header has its columns in our order. */
static tw_status find_columns(reader *r, double clock, int *header, tw_error *err) {
    const tw_csv *csv = r->csv;
    int64_t number;
    if (csv->rows.count && !tw_parse_whole(tw_csv_field(csv->rows.items, PROMPT), &number)) {
        TW_TRY(tw_csv_header(csv, headings, COLUMNS, REQUIRED_COLUMNS, header, r->columns, err));
        choose_unit(r, &csv->rows.items[*header], clock);
        return TW_OK;
    }
    *header = -1;
    for (int i = 0; i < COLUMNS; i++)
        r->columns[i] = i < REQUIRED_COLUMNS ? i : -1;
    return TW_OK;
}

/* As "2024-05-10 00:00:00.009930+00:00". The fraction and the zone are optional. */
static bool parse_date(reader *r, const char *text, double *seconds) {
    struct tm date = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &date);
    if (!rest || (*rest != ' ' && *rest != 'T') || !(rest = strptime(rest + 1, "%H:%M:%S", &date)))
        return false;
    double fraction = 0;
    if (*rest == '.') {
        const char *digits = rest + 1;
        rest = digits + strspn(digits, "0123456789");
        for (const char *at = rest; at > digits; at--)
            fraction = (fraction + (at[-1] - '0')) / 10;
    }
    if (*rest && (!(rest = strptime(rest, "%z", &date)) || *rest))
        return false;
    long zone = date.tm_gmtoff;
    time_t whole = timegm(&date) - zone;
    r->epoch = r->has_epoch ? r->epoch : whole;
    r->has_epoch = true;
    *seconds = (double)(whole - r->epoch) + fraction;
    return true;
}

static tw_status read_arrival(reader *r, const tw_csv_row *row, bool is_first, double *seconds,
                              tw_error *err) {
    const char *text = tw_csv_field(row, r->columns[ARRIVAL]);
    if ((is_first || r->has_epoch) && parse_date(r, text, seconds))
        return TW_OK;
    if (r->has_epoch)
        return tw_fail(
            err, TW_BAD_INPUT,
            "%s:%d: the arrival time is '%.40s'; like the first, it must be a date and a time",
            r->csv->path, row->line, text);
    double value;
    TW_TRY(tw_csv_real(r->csv, row, r->columns[ARRIVAL], "the arrival time", &value, err));
    r->elapsed = r->holds_gaps ? r->elapsed + value : value;
    *seconds = r->elapsed / r->units_per_second;
    return isfinite(*seconds) ? TW_OK
                              : tw_fail(err, TW_BAD_INPUT, "%s:%d: the arrival time is too large",
                                        r->csv->path, row->line);
}

static tw_status read_lengths(const reader *r, const tw_csv_row *row, tw_lm_request *request,
                              tw_error *err) {
    if (*tw_csv_field(row, r->columns[CACHED]))
        TW_TRY(tw_csv_integer(r->csv, row, r->columns[CACHED], "the cached length", 0,
                              TW_LM_LONGEST, &request->cached, err));
    TW_TRY(tw_csv_integer(r->csv, row, r->columns[PROMPT], "the prompt's length", 1, TW_LM_LONGEST,
                          &request->prompt, err));
    return tw_csv_integer(r->csv, row, r->columns[OUTPUT], "the output's length", 1, TW_LM_LONGEST,
                          &request->output, err);
}

static tw_status read_rows(tw_arena *arena, const tw_csv *csv, double clock,
                           tw_lm_requests *requests, tw_error *err) {
    reader r = {csv, .units_per_second = 1};
    int header;
    TW_TRY(find_columns(&r, clock, &header, err));
    int width = header < 0 ? REQUIRED_COLUMNS : csv->rows.items[header].count;
    int64_t generated = 0;
    for (int i = header + 1; i < csv->rows.count; i++) {
        const tw_csv_row *row = &csv->rows.items[i];
        if (row->count > width)
            return tw_fail(err, TW_BAD_INPUT, "%s:%d: has more fields than there are columns",
                           csv->path, row->line);
        tw_lm_request request = {.line = row->line};
        TW_TRY(read_arrival(&r, row, i == header + 1, &request.arrival, err));
        TW_TRY(read_lengths(&r, row, &request, err));
        generated += request.output;
        if (generated > MOST_GENERATED)
            return tw_fail(err, TW_UNSUPPORTED,
                           "%s:%d: the outputs so far are past the limit of %d tokens", csv->path,
                           row->line, MOST_GENERATED);
        TW_PUSH(arena, *requests, request);
    }
    return TW_OK;
}

tw_status tw_lm_read_requests(tw_arena *arena, const char *path, double clock,
                              tw_lm_requests *requests, tw_error *err) {
    tw_arena *scratch = tw_arena_create(arena);
    tw_csv csv;
    *requests = (tw_lm_requests){0};
    TW_TRY(tw_csv_read(scratch, path, LARGEST_FILE, &csv, err));
    TW_TRY(read_rows(arena, &csv, clock, requests, err));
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

tw_status tw_lm_repeat_request(tw_arena *arena, tw_lm_request each, int64_t count,
                               tw_lm_requests *requests, tw_error *err) {
    if (count * each.output > MOST_GENERATED)
        return tw_fail(err, TW_UNSUPPORTED,
                       "%" PRId64 " requests of %" PRId64 " tokens are past the limit of %d tokens",
                       count, each.output, MOST_GENERATED);
    *requests = (tw_lm_requests){0};
    for (int64_t i = 0; i < count; i++)
        TW_PUSH(arena, *requests, each);
    return TW_OK;
}

double tw_lm_least_rate(int count) {
    return (double)count / LATEST_ARRIVAL;
}

void tw_lm_draw_arrivals(tw_lm_requests requests, double rate, uint64_t seed) {
    tw_random random = {seed};
    double elapsed = 0;
    for (int i = 0; i < requests.count; i++) {
        requests.items[i].arrival = elapsed / rate;
        elapsed -= log1p(-tw_random_unit(&random));
    }
}
