#include "driver/options.h"

#include <string.h>
#include <strings.h>

static const tw_option_row for_every_action[] = {{TW_COMMON("threads")}, {0}};

static const tw_option_row *definition_of(const tw_option_row *row) {
    for (const tw_option_row *at = tw_common_options.rows; !row->parse && at->about.name; at++)
        if (strcmp(at->about.name, row->about.name) == 0)
            return at;
    return row;
}

static bool is_for(const tw_option_row *option, const char *action) {
    if (!option->actions)
        return true;
    size_t length = action ? strlen(action) : 0;
    for (const char *at = option->actions; length && (at = strstr(at, action)); at += length)
        if ((at == option->actions || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

static bool takes_ordinary_way(const tw_kind *kind, const tw_action *action) {
    const char *name = action->also_takes ? action->also_takes : action->name;
    const struct {
        const char *name;
        tw_work *own;
    } hooks[] = {{"sim", kind->sim},
                 {"run", kind->run},
                 {"check", kind->check},
                 {"compile", kind->compile},
                 {"inspect", kind->inspect}};
    for (int i = 0; i < TW_LENGTH(hooks); i++)
        if (strcmp(hooks[i].name, name) == 0 && hooks[i].own)
            return false;
    return kind->graph != NULL;
}

enum { MOST_OPTIONS = 256 };

typedef enum { COMMON, ACTION, KIND, EMITTER, OWNERS } owner;

typedef struct {
    const tw_option_row *row;
    owner owner;
    const char *models; /* the kind that it is for, if it is that kind's own */
} entry;

/* Several rows may have one name. The help shows the first, and a value fills the field of each. */
typedef struct {
    entry items[MOST_OPTIONS];
    int count;
    const tw_option_table *tables[OWNERS];
} option_set;

static int index_in(const option_set *set, const char *name) {
    for (int i = 0; i < set->count; i++)
        if (strcmp(set->items[i].row->about.name, name) == 0)
            return i;
    return -1;
}

static bool is_first_of_its_name(const option_set *set, int index) {
    return index_in(set, set->items[index].row->about.name) == index;
}

static bool has_row(const option_set *set, const tw_option_row *row) {
    for (int i = 0; i < set->count; i++)
        if (set->items[i].row == row)
            return true;
    return false;
}

static void gather(option_set *set, owner from, const tw_option_table *table,
                   const tw_action *action, const char *models) {
    set->tables[from] = table;
    for (const tw_option_row *at = table->rows; at && at->about.name; at++) {
        const tw_option_row *row = definition_of(at);
        bool holds = is_for(at, action->name) || (from == KIND && is_for(at, action->also_takes));
        if (holds && !has_row(set, row) && set->count < MOST_OPTIONS)
            set->items[set->count++] =
                row == at ? (entry){row, from, models} : (entry){row, COMMON, NULL};
    }
}

const char *tw_unparsed_option(const tw_request *request, const char *name) {
    for (int i = request->settings.count - 1; i >= 0; i--)
        if (strcmp(request->settings.items[i].name, name) == 0)
            return request->settings.items[i].value;
    return NULL;
}

/* Without a request, for every kind and emitter. */
static option_set options_of(const tw_action *action, const tw_request *request) {
    static const tw_option_table universal = {.rows = for_every_action};
    option_set set = {0};
    gather(&set, ACTION, &action->options, action, NULL);
    if (action->takes_model && (!request || takes_ordinary_way(request->kind, action)))
        gather(&set, COMMON, &tw_common_options, action, NULL);
    for (const tw_kind *const *kind = tw_kinds; action->takes_model && *kind; kind++)
        if (!request || request->kind == *kind)
            gather(&set, KIND, &(*kind)->options, action, (*kind)->name);
    const char *emit = request ? tw_unparsed_option(request, "emit") : NULL;
    for (const tw_emitter *const *at = tw_emitters; index_in(&set, "emit") >= 0 && *at; at++)
        if (!request || (emit && strcasecmp(emit, (*at)->name) == 0))
            gather(&set, EMITTER, &(*at)->options, action, NULL);
    gather(&set, COMMON, &universal, action, NULL);
    set.tables[COMMON] = &tw_common_options;
    return set;
}

const tw_option *tw_option_at(const tw_action *action, int index, const char **models) {
    option_set set = options_of(action, NULL);
    for (int i = 0; i < set.count; i++) {
        if (!is_first_of_its_name(&set, i) || index-- != 0)
            continue;
        if (models)
            *models = set.items[i].models;
        return &set.items[i].row->about;
    }
    return NULL;
}

static tw_option_rows distinct_rows(tw_arena *arena, const option_set *set) {
    tw_option_rows rows = {0};
    for (int i = 0; i < set->count; i++)
        if (is_first_of_its_name(set, i))
            TW_PUSH(arena, rows, set->items[i].row);
    return rows;
}

tw_option_rows tw_options_of(const tw_request *request) {
    option_set set = options_of(tw_find_action(request->action), request);
    return distinct_rows(request->env.arena, &set);
}

const tw_option_row *tw_find_option(const tw_option_rows *rows, const char *name) {
    for (int i = 0; i < rows->count; i++)
        if (strcmp(rows->items[i]->about.name, name) == 0)
            return rows->items[i];
    return NULL;
}

tw_status tw_check_option_names(const tw_request *request, const tw_action *action, tw_error *err) {
    option_set all = options_of(action, NULL);
    const char *names[MOST_OPTIONS];
    for (int i = 0; i < all.count; i++)
        names[i] = all.items[i].row->about.name;
    for (int i = 0; i < request->settings.count; i++) {
        const char *name = request->settings.items[i].name;
        if (index_in(&all, name) < 0)
            return tw_fail(err, TW_BAD_USAGE, "%s has no option --%s; the nearest is --%s",
                           action->name, name, tw_nearest(name, names, all.count));
    }
    return TW_OK;
}

static tw_status check_settings(const tw_request *request, const option_set *set, tw_error *err) {
    for (int i = 0; i < request->settings.count; i++) {
        const tw_setting *setting = &request->settings.items[i];
        int index = index_in(set, setting->name);
        if (index < 0)
            return tw_fail(err, TW_BAD_USAGE, "%s: --%s does not apply to this %s of %s",
                           request->model, setting->name, request->action, request->kind->name);
        bool is_truth = strcmp(setting->value, "true") == 0 || strcmp(setting->value, "false") == 0;
        if (!set->items[index].row->about.value && !is_truth)
            return tw_fail(err, TW_BAD_USAGE, "--%s is a flag, and takes no value", setting->name);
        if (!*setting->value)
            return tw_fail(err, TW_BAD_USAGE, "--%s needs a value", setting->name);
    }
    return TW_OK;
}

static tw_status parse_row(const tw_request *request, const tw_option_row *row, void *field,
                           tw_error *err) {
    if (!row->about.repeats) {
        const char *text = tw_unparsed_option(request, row->about.name);
        return text ? row->parse(request->env.arena, row, text, field, err) : TW_OK;
    }
    for (int i = 0; i < request->settings.count; i++)
        if (strcmp(request->settings.items[i].name, row->about.name) == 0)
            TW_TRY(
                row->parse(request->env.arena, row, request->settings.items[i].value, field, err));
    return TW_OK;
}

tw_status tw_parse_options(tw_request *request, tw_error *err) {
    option_set set = options_of(tw_find_action(request->action), request);
    TW_TRY(check_settings(request, &set, err));
    void *parsed[OWNERS] = {0};
    for (int i = 0; i < OWNERS; i++)
        if (set.tables[i] && set.tables[i]->defaults)
            parsed[i] =
                tw_clone(request->env.arena, set.tables[i]->defaults, 1, set.tables[i]->size);
    for (const entry *at = set.items; at < set.items + set.count; at++)
        TW_TRY(parse_row(request, at->row, (char *)parsed[at->owner] + at->row->offset, err));
    request->common = *(const tw_common_settings *)parsed[COMMON];
    request->action_settings = parsed[ACTION];
    request->kind_settings = parsed[KIND];
    request->emitter_settings = parsed[EMITTER];
    return TW_OK;
}
