/*
 * history.c
 *    Which changes a live view follows, and whether it holds more than its source.
 */
#include "postgres.h"

#include "definition/history.h"
#include "schedule/clause.h"

static const char *const policy_names[] = {
	[ON_CHANGE_MAINTAIN] = "maintain",
	[ON_CHANGE_KEEP_HISTORY] = "keep_history",
	[ON_CHANGE_IGNORE] = "ignore",
};

OnChange
history_parse_policy(const char *text)
{
	if (text == NULL || text[0] == '\0')
		return ON_CHANGE_MAINTAIN;
	for (size_t policy = 0; policy < lengthof(policy_names); policy++)
		if (pg_strcasecmp(text, policy_names[policy]) == 0)
			return policy;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unrecognized on_change \"%s\"", text),
			errhint("Use 'maintain', 'keep_history' or 'ignore'."));
}

OnChange
history_policy(const Definition *def)
{
	return history_parse_policy(definition_option(def, "on_change"));
}

bool
history_is_held(const Definition *def)
{
	Definition *upstream = definition_find(def->source);

	return history_policy(def) != ON_CHANGE_MAINTAIN ||
		   (upstream != NULL && definition_option(upstream, OPTION_HAS_EXPIRED) != NULL);
}

void
history_set_policy(Definition *def, OnChange policy)
{
	definition_set_option(def, "on_change",
						  policy == ON_CHANGE_MAINTAIN ? NULL : policy_names[policy]);
}

bool
history_can_be_refilled(const Definition *def)
{
	return def->kind == KIND_LIVE &&
		   (OidIsValid(def->source) ||
			(definition_is_sliced(def) && OidIsValid(definition_part(def, PART_QUERY)))) &&
		   !history_is_held(def);
}

bool
history_is_replaced(const Definition *def)
{
	const char *clause = definition_option(def, "refresh");

	return def->kind == KIND_REFRESHABLE && clause != NULL && !clause_parse(clause)->append;
}

bool
history_is_only_copy(const Definition *def)
{
	if (def->kind == KIND_SHARDED)
		return history_is_held(def);
	if (def->kind == KIND_LIVE)
		return !history_can_be_refilled(def);
	return OidIsValid(def->target) && def->target == definition_part(def, PART_ROWS) &&
		   (!history_is_replaced(def) || OidIsValid(definition_part(def, PART_SCOPE)));
}
