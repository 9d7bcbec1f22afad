/* A file of --out that may be too large to hold: it is written in pieces, and no other file may be
 * started until it is closed. */
#ifndef TW_DRIVER_SPIKING_SHEET_H
#define TW_DRIVER_SPIKING_SHEET_H

#include "driver/request.h"

typedef struct {
    tw_outputs *files; /* NULL without --out, and then the text is dropped */
    tw_text text;
} tw_sheet;

enum { TW_SHEET_PIECE = 1 << 16 };

tw_status tw_open_sheet(const tw_request *request, const char *name, const char *heading,
                        tw_sheet *sheet, tw_error *err);
/* Ends a line with numbers, between commas. */
void tw_put_numbers(tw_sheet *sheet, const int64_t *numbers, int count);
/* Writes the text out if there is enough of it. */
tw_status tw_spill_sheet(tw_sheet *sheet, tw_error *err);
tw_status tw_close_sheet(tw_sheet *sheet, tw_error *err);

#endif
