#include "fuzz/fuzz.h"
#include "snn/n1/listing.h"
#include "snn/n1/run.h"

#include <string.h>

enum { MOST_STEPS = 200 };

/* A stream's listing reads back as the same bytes. */
static tw_status list_and_read_back(tw_arena *arena, const char *folder, tw_bytes stream,
                                    tw_error *err) {
    tw_text listing = {.arena = arena};
    TW_TRY(tw_n1_list(&listing, stream, &(size_t){0}, SIZE_MAX, err));
    const char *path = tw_format(arena, "%s/copy.n1", folder);
    tw_bytes copy;
    TW_TRY(tw_write_file(arena, path, tw_text_string(&listing), listing.length, err));
    if (tw_n1_read_stream(arena, path, &copy, err) != TW_OK)
        return err->status = TW_INTERNAL;
    if (copy.size != stream.size || memcmp(copy.data, stream.data, stream.size) != 0)
        return tw_fail(err, TW_INTERNAL, "the listing gives other bytes");
    return TW_OK;
}

/* It goes on after a fault, as a caller of the device may, and returns the first. */
static tw_status execute(tw_n1_machine *machine, tw_bytes stream, tw_error *err) {
    tw_status first = TW_OK;
    for (size_t at = 0, size; at < stream.size; at += size) {
        const uint8_t *command = stream.data + at;
        size = (size_t)tw_n1_commands[*command].size + 1;
        if (*command == TW_N1_RUN &&
            machine->steps + (int64_t)tw_n1_payload(TW_N1_RUN, command) > MOST_STEPS)
            continue;
        tw_error fault;
        if (tw_n1_execute(machine, (tw_bytes){command, size}, &fault) != TW_OK && first == TW_OK)
            first = (*err = fault).status;
    }
    return first;
}

/* The input is a listing if it reads as one, and otherwise the bytes themselves. */
static tw_status read_stream(tw_arena *arena, const tw_fuzz_input *input, tw_error *err) {
    tw_bytes stream;
    if (tw_n1_read_stream(arena, input->path, &stream, err) != TW_OK)
        stream = input->bytes;
    if (stream.size == 0)
        return err->status;
    TW_TRY(list_and_read_back(arena, input->folder, stream, err));
    tw_chip chip;
    TW_TRY(tw_chip_read(arena, "catalyst-n1", (const char *[]){"cores=6"}, 1, &chip, err));
    return execute(tw_n1_create_machine(arena, &chip, NULL), stream, err);
}

const tw_fuzz_target tw_fuzz_n1_stream = {"input.n1", read_stream};
