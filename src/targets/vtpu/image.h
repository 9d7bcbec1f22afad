/* The host's side of a compiled model: laying out HBM, and running the words on it. */
#ifndef TW_TARGETS_VTPU_IMAGE_H
#define TW_TARGETS_VTPU_IMAGE_H

#include "targets/vtpu/code.h"
#include "tile/execute.h"

/* Writes the packs into `hbm`, which has the code's `hbm_bytes`. Elements of inputs are left. */
tw_status tw_vtpu_write_constants(tw_arena *arena, tw_cpu *cpu, const tw_vtpu_code *code,
                                  const tw_machine_options *options, uint8_t *hbm, tw_error *err);

/* One element of an input that has no home, as some pack holds it. */
typedef struct {
    int64_t element, address, bytes;
} tw_vtpu_placing;

typedef TW_LIST(tw_vtpu_placing) tw_vtpu_placings;

tw_vtpu_placings tw_vtpu_placings_of(tw_arena *arena, const tw_vtpu_code *code, int buffer);

typedef struct tw_vtpu_runner tw_vtpu_runner;

/* As tw_machine_create and tw_machine_run. */
tw_status tw_vtpu_runner_create(tw_arena *arena, tw_cpu *cpu, const tw_chip *chip,
                                const tw_vtpu_code *code, const tw_machine_options *options,
                                tw_vtpu_runner **runner, tw_error *err);
tw_status tw_vtpu_runner_run(tw_vtpu_runner *runner, const tw_tensor *inputs,
                             const tw_tensor *outputs, tw_error *err);

#endif
