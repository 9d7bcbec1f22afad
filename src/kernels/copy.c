#include "kernels/copy.h"

#include "kernels/cpu.h"
#include "kernels/plane.h"
#include "kernels/walk.h"

enum { BLOCK_ELEMENTS = 8192 };

typedef struct {
    tw_walk walk;
    const tw_operand *to, *from;
} copy_job;

static void copy_blocks(const void *context, tw_cpu *thread, int64_t first, int64_t end) {
    const copy_job *job = context;
    const tw_walk *walk = &job->walk;
    tw_walk_block block;
    tw_walk_start(walk, first, &block);
    for (int64_t i = first; i < end; i++) {
        tw_copy_plane(thread->simd, block.area, tw_walk_plane(walk, &block, 1, job->to),
                      job->to->dtype, tw_walk_plane(walk, &block, 0, job->from));
        tw_walk_next(walk, 0, walk->rank, &block);
    }
}

void tw_copy(tw_cpu *cpu, const tw_box *box, const tw_operand *to, const tw_operand *from) {
    if (tw_box_volume(box, 0, box->rank) == 0)
        return;
    copy_job job;
    job.to = to;
    job.from = from;
    tw_walk_plan(&job.walk, box, 0, 2, (const tw_operand *[]){from, to},
                 (tw_walk_needs){.capacity = BLOCK_ELEMENTS, .steps = 1});
    tw_share_range(cpu, job.walk.kept_blocks, job.walk.elements, copy_blocks, &job);
}

void tw_fill(tw_cpu *cpu, const tw_box *box, const tw_operand *to, tw_scalar value) {
    int64_t element;
    tw_store_scalar(to->dtype, &element, 0, value);
    tw_copy(cpu, box, to, &(tw_operand){.data = &element, .dtype = to->dtype});
}
