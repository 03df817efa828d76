/*
 * history.h
 *    Which changes a live view follows, and whether it holds more than its source.
 */
#ifndef MATVIEW_CH_DEFINITION_HISTORY_H
#define MATVIEW_CH_DEFINITION_HISTORY_H

#include "definition/definition.h"

typedef enum OnChange
{
	ON_CHANGE_MAINTAIN,
	ON_CHANGE_KEEP_HISTORY,
	ON_CHANGE_IGNORE,
} OnChange;

/* The option that a live view keeps from its first ttl on, since expired rows do not come back. */
#define OPTION_HAS_EXPIRED "has_expired"

/* Set while its ttl is on an aggregate, so that an expired group can come back with a new row. */
#define OPTION_REVIVES "revives"

/* NULL and "" are the default. */
extern OnChange history_parse_policy(const char *text);
extern OnChange history_policy(const Definition *def);
extern void history_set_policy(Definition *def, OnChange policy);

/* May it have totals that its source can no longer supply? */
extern bool history_is_held(const Definition *def);

/* Is it a live view whose source can supply all that it should show? */
extern bool history_can_be_refilled(const Definition *def);

/* Is it a refreshable view without APPEND, whose refreshes replace its rows? */
extern bool history_is_replaced(const Definition *def);

/* May its own tables have rows that exist nowhere else? */
extern bool history_is_only_copy(const Definition *def);

#endif
