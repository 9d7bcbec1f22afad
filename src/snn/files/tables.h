/* A JSON tree takes a dozen times the memory of its text, and a network may list millions of
 * numbers. So the tables under "synapses" and "matrix" are lifted out before the text is parsed. */
#ifndef TW_SNN_FILES_TABLES_H
#define TW_SNN_FILES_TABLES_H

#include "base/json.h"
#include "base/list.h"

typedef struct {
    const int32_t *cells;
    int rows, columns;
} tw_number_table;

typedef TW_LIST(tw_number_table) tw_number_tables;

/* As tw_json_read. */
tw_status tw_read_json_with_tables(tw_arena *arena, const char *path, size_t limit, tw_json *root,
                                   tw_number_tables *lifted, tw_error *err);

/* A list of lists of whole numbers, lifted or not. `row` says what one of them holds. */
tw_status tw_json_table(tw_arena *arena, const tw_json *json, const tw_number_tables *lifted,
                        int columns, const char *row, tw_number_table *table, tw_error *err);

#endif
