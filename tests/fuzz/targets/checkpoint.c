#include "train/checkpoint.h"
#include "base/text.h"
#include "fuzz/fuzz.h"

#include <string.h>
#include <zlib.h>

/* With the right checksum in place of its last bytes, so that a changed file gets past that test.
 */
static tw_bytes resealed(tw_arena *arena, tw_bytes bytes) {
    uint8_t *copy = tw_clone(arena, bytes.data, (int64_t)bytes.size, 1);
    if (bytes.size >= sizeof(uint32_t)) {
        uint32_t crc = (uint32_t)crc32_z(0, copy, bytes.size - sizeof crc);
        memcpy(copy + bytes.size - sizeof crc, &crc, sizeof crc);
    }
    return (tw_bytes){copy, bytes.size};
}

/* What is read is written again as the same bytes. */
static tw_status read_checkpoint(tw_arena *arena, const tw_fuzz_input *input, tw_error *err) {
    tw_tensor tensors[] = {tw_tensor_create(arena, &(tw_type){TW_F32, 2, {2, 3}}),
                           tw_tensor_create(arena, &(tw_type){TW_F32, 1, {3}})};
    tw_training_state state = {.tensors = tensors, .count = TW_LENGTH(tensors)};
    tw_checkpoint checkpoint = {
        .identity = "optimiser sgd\nweight w f32[2,3]\n", .digests = "", .state = &state};
    const char *path = tw_format(arena, "%s/resealed.checkpoint", input->folder);
    tw_bytes bytes = resealed(arena, input->bytes), written;
    if (tw_checkpoint_may_replace(arena, input->path, err) == TW_INTERNAL)
        return TW_INTERNAL;
    TW_TRY(tw_write_file(arena, path, bytes.data, bytes.size, err));
    TW_TRY(tw_checkpoint_read(arena, path, &checkpoint, err));
    memcpy(&checkpoint.planned_steps, bytes.data + 32, sizeof checkpoint.planned_steps);
    TW_TRY(tw_checkpoint_write(arena, path, &checkpoint, err));
    TW_TRY(tw_map_file(arena, path, &written, err));
    if (written.size != bytes.size || memcmp(written.data, bytes.data, bytes.size) != 0)
        return tw_fail(err, TW_INTERNAL, "the copy differs");
    return TW_OK;
}

const tw_fuzz_target tw_fuzz_checkpoint = {"input.checkpoint", read_checkpoint};
