#include "base/reads.h"

#include "base/list.h"
#include "base/table.h"
#include "base/text.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

struct tw_reads {
    pthread_mutex_t lock;
    tw_arena *arena; /* a root, since the owner's belongs to one thread */
    TW_LIST(tw_read) entries;
    tw_table by_path, by_inode; /* the latest entry */
};

typedef struct {
    uint64_t device, inode;
} file_id;

static void release(void *resource) {
    tw_reads *reads = resource;
    tw_arena_destroy(reads->arena);
    pthread_mutex_destroy(&reads->lock);
}

void tw_log_reads(tw_arena *arena) {
    if (tw_reads_of(arena))
        return;
    tw_reads *reads = TW_NEW(arena, tw_reads, 1);
    pthread_mutex_init(&reads->lock, NULL);
    tw_arena_defer(arena, release, reads);
    tw_set_reads(arena, reads);
}

/* The time of the last change of status is in it because no tool can set that back. */
tw_file_stamp tw_stamp_of(const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return (tw_file_stamp){"absent"};
    tw_file_stamp stamp = {"not regular"};
    if (S_ISREG(facts.st_mode))
        snprintf(stamp.text, sizeof stamp.text, "%jd %ju %jd.%09d %jd.%09d",
                 (intmax_t)facts.st_size, (uintmax_t)facts.st_ino, (intmax_t)facts.st_mtim.tv_sec,
                 (int)facts.st_mtim.tv_nsec, (intmax_t)facts.st_ctim.tv_sec,
                 (int)facts.st_ctim.tv_nsec);
    return stamp;
}

static bool identify(const char *path, file_id *id) {
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return false;
    *id = (file_id){facts.st_dev, facts.st_ino};
    return true;
}

typedef struct {
    tw_reads *reads;
    const char *path;
} addition;

static tw_status add(void *context, tw_error *err) {
    const addition *call = context;
    tw_reads *reads = call->reads;
    tw_read read = {.stamp = tw_stamp_of(call->path)};
    int64_t earlier = tw_table_get_name(&reads->by_path, call->path);
    if (earlier >= 0 && strcmp(reads->entries.items[earlier].stamp.text, read.stamp.text) == 0)
        return TW_OK;
    reads->arena = reads->arena ? reads->arena : tw_arena_create(NULL);
    if (!reads->arena)
        return tw_fail(err, TW_SYSTEM, "out of memory");
    read.path = tw_format(reads->arena, "%s", call->path);
    read.has_changed = earlier >= 0;
    int index = reads->entries.count;
    TW_PUSH(reads->arena, reads->entries, read);
    tw_table_put_name(reads->arena, &reads->by_path, read.path, index);
    file_id id;
    if (identify(read.path, &id))
        tw_table_put(reads->arena, &reads->by_inode, &id, sizeof id, index);
    return TW_OK;
}

tw_status tw_note_read(tw_arena *arena, const char *path, tw_error *err) {
    tw_reads *reads = tw_reads_of(arena);
    if (!reads)
        return TW_OK;
    /* Under a guard of its own, so that running out of memory does not skip the unlocking. */
    pthread_mutex_lock(&reads->lock);
    tw_status status = tw_guard(add, &(addition){reads, path}, err);
    pthread_mutex_unlock(&reads->lock);
    return status;
}

const char *tw_read_as(const tw_arena *arena, const char *path) {
    tw_reads *reads = tw_reads_of(arena);
    file_id id;
    if (!reads || !identify(path, &id))
        return NULL;
    pthread_mutex_lock(&reads->lock);
    int64_t index = tw_table_get(&reads->by_inode, &id, sizeof id);
    const char *found = index < 0 ? NULL : reads->entries.items[index].path;
    pthread_mutex_unlock(&reads->lock);
    return found;
}

bool tw_read_at(const tw_arena *arena, int index, tw_read *read) {
    tw_reads *reads = tw_reads_of(arena);
    if (!reads)
        return false;
    pthread_mutex_lock(&reads->lock);
    bool exists = index < reads->entries.count;
    if (exists)
        *read = reads->entries.items[index];
    pthread_mutex_unlock(&reads->lock);
    return exists;
}
