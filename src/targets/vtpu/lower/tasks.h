/* A core's instructions for one stage, in windows that are scheduled and freed one at a time. So a
 * stage of any length needs little more memory than its words. */
#ifndef TW_TARGETS_VTPU_LOWER_TASKS_H
#define TW_TARGETS_VTPU_LOWER_TASKS_H

#include "base/bitfield.h"
#include "base/list.h"

enum { TW_VTPU_WINDOW = 1 << 19 };

typedef struct __attribute__((packed)) {
    tw_word word;
    bool keeps_order; /* a DMA that touches a buffer which its stage writes */
} tw_vtpu_task;

typedef TW_LIST(tw_vtpu_task) tw_vtpu_tasks;

typedef struct {
    tw_arena *arena;
    tw_vtpu_tasks tasks;
} tw_vtpu_window;

typedef TW_LIST(tw_vtpu_window) tw_vtpu_windows;

#endif
