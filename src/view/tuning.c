/*
 * tuning.c
 *    The settings that a view is given, and what it has asked of its jobs.
 */
#include "postgres.h"

#include "commands/async.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/guc.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "base/foreach.h"
#include "view/tuning.h"

static DefElem *
find_setting(const Definition *def, const char *name)
{
	foreach_node (DefElem, setting, def->settings)
		if (strcmp(setting->defname, name) == 0)
			return setting;
	return NULL;
}

/* Setting it checks the value, and gives it the form in which it is stored. */
static Node *
checked_value(DefElem *setting)
{
	OwnerContext context;
	char *value;

	owner_enter(&context, GetUserId(), list_make1(setting));
	value = GetConfigOptionByName(setting->defname, NULL, false);
	owner_leave(&context);
	return (Node *) makeString(value);
}

const char *
tuning_apply(Definition *def, List *settings)
{
	const char *changed = NULL;

	foreach_ptr (DefElem, given, settings)
	{
		DefElem *stored = find_setting(def, given->defname);
		bool is_tuning = owner_is_tuning(given->defname);
		Node *value;

		if (given->arg == NULL && !is_tuning)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot remove setting \"%s\" of view \"%s\"", given->defname, def->name),
				errdetail("Its results depend on it."), errhint("Give it a value."));
		value = given->arg ? checked_value(given) : NULL;
		if (!is_tuning && stored != NULL && !equal(stored->arg, value))
			changed = given->defname;

		if (value == NULL)
			def->settings = list_delete_ptr(def->settings, stored);
		else if (stored == NULL)
			def->settings = lappend(def->settings, makeDefElem(given->defname, value, -1));
		else
			stored->arg = value;
	}
	return changed;
}

int
tuning_timeout(const Definition *def)
{
	DefElem *setting = find_setting(def, "statement_timeout");
	int milliseconds;

	return setting && parse_int(strVal(setting->arg), &milliseconds, GUC_UNIT_MS, NULL)
			   ? milliseconds
			   : 0;
}

/* The setting alone starts no timer.  A caller's own timeout stays in force. */
void
tuning_run_timed(const Definition *def, void (*body)(void *arg), void *arg)
{
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), tuning_timeout(def));
	TimestampTz outer = get_timeout_active(STATEMENT_TIMEOUT)
							? get_timeout_finish_time(STATEMENT_TIMEOUT)
							: DT_NOEND;

	if (tuning_timeout(def) <= 0 || outer <= deadline)
	{
		body(arg);
		return;
	}
	enable_timeout_at(STATEMENT_TIMEOUT, deadline);
	PG_TRY();
	{
		body(arg);
		disable_timeout(STATEMENT_TIMEOUT, true);
		CHECK_FOR_INTERRUPTS();
	}
	PG_FINALLY();
	{
		if (outer == DT_NOEND)
			disable_timeout(STATEMENT_TIMEOUT, false);
		else
			enable_timeout_at(STATEMENT_TIMEOUT, outer);
	}
	PG_END_TRY();
}

void
tuning_notify(const Definition *def)
{
	const char *channel = definition_option(def, "notify");

	if (channel != NULL)
		Async_Notify(channel, definition_name_sql(def));
}
