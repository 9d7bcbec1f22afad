#include "api/job.h"
#include "snn/n1/run.h"

struct tw_n1_device {
    tw_chip chip;
    tw_n1_machine *machine;
};

typedef struct {
    tw_arena *arena;
    const char *chip;
    tw_n1_device *device;
    tw_bytes commands;
} arguments;

static tw_status open_device(void *context, tw_error *err) {
    arguments *call = context;
    tw_n1_device *device = call->device = TW_NEW(call->arena, tw_n1_device, 1);
    TW_TRY(tw_chip_read(call->arena, call->chip, NULL, 0, &device->chip, err));
    TW_TRY(tw_expect_n1(&device->chip, err));
    device->machine =
        tw_n1_create_machine(call->arena, &device->chip, tw_pool_create(call->arena, 0));
    return TW_OK;
}

tw_status tw_n1_device_create(const char *chip, tw_n1_device **device, tw_error *err) {
    arguments call = {.chip = chip};
    tw_status status = tw_start_handle(&call.arena, open_device, &call, err);
    *device = status == TW_OK ? call.device : NULL;
    return status;
}

void tw_n1_device_destroy(tw_n1_device *device) {
    if (device)
        tw_arena_destroy(device->machine->arena);
}

static tw_status execute(void *context, tw_error *err) {
    const arguments *call = context;
    return tw_n1_execute(call->device->machine, call->commands, err);
}

tw_status tw_n1_device_send(tw_n1_device *device, const void *commands, size_t size,
                            const uint8_t **replies, size_t *reply_size, tw_error *err) {
    tw_status status =
        tw_guard(execute, &(arguments){.device = device, .commands = {commands, size}}, err);
    tw_bytes given = tw_n1_bytes(&device->machine->replies);
    *replies = given.data;
    *reply_size = given.size;
    return status;
}
