/* Which options hold for an action on a kind of model, and parsing them into the request's
 * settings. */
#ifndef TW_DRIVER_OPTIONS_H
#define TW_DRIVER_OPTIONS_H

#include "driver/plugins.h"

/* As tw_action_option. */
const tw_option *tw_option_at(const tw_action *action, int index, const char **models);

typedef TW_LIST(const tw_option_row *) tw_option_rows;

/* Those that hold for a started request, with each name once. */
tw_option_rows tw_options_of(const tw_request *request);
/* NULL if there is none. */
const tw_option_row *tw_find_option(const tw_option_rows *rows, const char *name);

/* The last text given for an option, or NULL. It is for choices that come before parsing. */
const char *tw_unparsed_option(const tw_request *request, const char *name);

/* Refuses a setting that the action takes for no model. */
tw_status tw_check_option_names(const tw_request *request, const tw_action *action, tw_error *err);
/* perform.c: gives the request the kind that claims its model most strongly. */
tw_status tw_choose_kind(tw_request *request, tw_error *err);
/* Fills the typed settings, once the request has its action and kind. Refuses a bad value, and an
 * option that is not for this kind or emitter. */
tw_status tw_parse_options(tw_request *request, tw_error *err);

#endif
