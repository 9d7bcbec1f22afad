/* The file is a header, the identity's text, each tensor's f32 elements, and the CRC-32 of all
 * that. Numbers are little-endian. */
#include "train/checkpoint.h"

#include "base/file.h"
#include "base/reads.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define MAGIC "tilewright train"
enum { VERSION = 1 };

typedef struct {
    char magic[16];
    int64_t version, steps, planned_steps;
    double loss, accuracy;
    int64_t identity_bytes;
} header;

_Static_assert(sizeof(header) == 64, "the header has no padding");

static tw_status append(tw_outputs *files, uint32_t *crc, const void *data, size_t size,
                        tw_error *err) {
    *crc = (uint32_t)crc32_z(*crc, data, size);
    return tw_outputs_append(files, data, size, err);
}

static tw_status write_parts(tw_outputs *files, const char *path, const char *identity,
                             const tw_checkpoint *checkpoint, tw_error *err) {
    const tw_training_state *state = checkpoint->state;
    header head = {.version = VERSION,
                   .steps = state->steps,
                   .planned_steps = checkpoint->planned_steps,
                   .loss = checkpoint->sums.loss,
                   .accuracy = checkpoint->sums.accuracy,
                   .identity_bytes = (int64_t)strlen(identity)};
    memcpy(head.magic, MAGIC, sizeof head.magic);
    uint32_t crc = 0;
    TW_TRY(tw_outputs_add(files, path, "", 0, err));
    TW_TRY(append(files, &crc, &head, sizeof head, err));
    TW_TRY(append(files, &crc, identity, (size_t)head.identity_bytes, err));
    for (int i = 0; i < state->count; i++)
        TW_TRY(append(files, &crc, state->tensors[i].data,
                      (size_t)tw_type_bytes(&state->tensors[i].type), err));
    TW_TRY(tw_outputs_append(files, &crc, sizeof crc, err));
    return tw_outputs_commit(files, err);
}

tw_status tw_checkpoint_write(tw_arena *scratch, const char *path, const tw_checkpoint *checkpoint,
                              tw_error *err) {
    tw_arena *arena = tw_arena_create(scratch);
    const char *identity = tw_format(arena, "%s%s", checkpoint->identity, checkpoint->digests);
    tw_status status = write_parts(tw_outputs_create(arena), path, identity, checkpoint, err);
    tw_arena_destroy(arena);
    return status;
}

/* `body` receives what lies between the header and the checksum. */
static tw_status open_checked(tw_arena *arena, const char *path, header *head, tw_bytes *body,
                              tw_error *err) {
    tw_bytes file;
    uint32_t crc;
    tw_arena *mapping = tw_arena_create(arena);
    tw_set_reads(mapping, NULL); /* the run is meant to replace it */
    TW_TRY(tw_map_file(mapping, path, &file, err));
    if (file.size < sizeof *head + sizeof crc || memcmp(file.data, MAGIC, sizeof head->magic) != 0)
        return tw_fail(err, TW_BAD_INPUT, "%s: it is not a checkpoint", path);
    memcpy(head, file.data, sizeof *head);
    if (head->version != VERSION)
        return tw_fail(err, TW_UNSUPPORTED,
                       "%s: the checkpoint has version %" PRId64 ", and this release reads %d",
                       path, head->version, VERSION);
    *body = (tw_bytes){file.data + sizeof *head, file.size - sizeof *head - sizeof crc};
    memcpy(&crc, body->data + body->size, sizeof crc);
    if (crc != crc32_z(0, file.data, file.size - sizeof crc) || head->steps < 0 ||
        (uint64_t)head->identity_bytes > body->size ||
        memchr(body->data, 0, (size_t)head->identity_bytes))
        return tw_fail(err, TW_BAD_INPUT, "%s: the checkpoint is cut off or damaged", path);
    return TW_OK;
}

static tw_status check_identity(const char *stored, const char *wanted, tw_error *err) {
    while (*stored || *wanted) {
        size_t was = strcspn(stored, "\n"), is = strcspn(wanted, "\n");
        if (was != is || memcmp(stored, wanted, is) != 0)
            return tw_fail(err, TW_BAD_INPUT,
                           "the checkpoint is of another run: it has '%.*s' where this one has "
                           "'%.*s'",
                           (int)was, stored, (int)is, wanted);
        stored += was + (stored[was] != 0);
        wanted += is + (wanted[is] != 0);
    }
    return TW_OK;
}

tw_status tw_checkpoint_read(tw_arena *scratch, const char *path, tw_checkpoint *checkpoint,
                             tw_error *err) {
    header head = {0};
    tw_bytes body = {0};
    TW_TRY(open_checked(scratch, path, &head, &body, err));
    size_t at = (size_t)head.identity_bytes;
    const char *stored = tw_string(scratch, (const char *)body.data, at);
    bool lacks_digests = strcmp(stored, checkpoint->identity) == 0;
    if (!lacks_digests &&
        check_identity(stored,
                       tw_format(scratch, "%s%s", checkpoint->identity, checkpoint->digests), err))
        return tw_context(err, "%s", path);
    tw_training_state *state = checkpoint->state;
    size_t wanted = 0;
    for (int i = 0; i < state->count; i++)
        wanted += (size_t)tw_type_bytes(&state->tensors[i].type);
    if (body.size - at != wanted)
        return tw_fail(err, TW_BAD_INPUT,
                       "%s: the checkpoint has %zu bytes of tensors, but this run has %zu", path,
                       body.size - at, wanted);
    for (int i = 0; i < state->count; i++) {
        size_t size = (size_t)tw_type_bytes(&state->tensors[i].type);
        memcpy(state->tensors[i].data, body.data + at, size);
        at += size;
    }
    state->steps = head.steps;
    checkpoint->sums = (tw_metrics){head.loss, head.accuracy};
    return TW_OK;
}

bool tw_checkpoint_is_of_release_0_1(tw_arena *scratch, const char *path) {
    header head = {0};
    tw_bytes body = {0};
    tw_error unread;
    return open_checked(scratch, path, &head, &body, &unread) == TW_OK &&
           !strstr(tw_string(scratch, (const char *)body.data, (size_t)head.identity_bytes),
                   "\nmodel with checksum ");
}

tw_status tw_checkpoint_may_replace(tw_arena *scratch, const char *path, tw_error *err) {
    if (access(path, F_OK) != 0)
        return TW_OK;
    header head = {0};
    tw_bytes body;
    if (open_checked(scratch, path, &head, &body, err) != TW_OK)
        return tw_context(err, "not replaced without --restart");
    if (head.steps < head.planned_steps)
        return tw_fail(err, TW_BAD_INPUT,
                       "%s holds an unfinished run, at step %" PRId64 " of %" PRId64
                       ": give --resume to go on, or --restart to discard it",
                       path, head.steps, head.planned_steps);
    return TW_OK;
}
