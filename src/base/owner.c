/*
 * owner.c
 *    Running a view's code as its owner.
 *
 * This is the only place that switches role and settings around user code.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "base/citus.h"
#include "base/foreach.h"
#include "base/owner.h"
#include "base/sql.h"

/* The settings that can change a query's result, or the meaning of its text. */
static const char *const stored_settings[] = {
	"search_path",
	"TimeZone",
	"DateStyle",
	"IntervalStyle",
	"timezone_abbreviations",
	"extra_float_digits",
	"bytea_output",
	"xmlbinary",
	"xmloption",
	"array_nulls",
	"lc_monetary",
	"lc_numeric",
	"lc_time",
	"default_text_search_config",
	"quote_all_identifiers",
};

/* Those that change no result.  A view has them only if it is given them. */
static const char *const tuning_settings[] = {
	"work_mem", "hash_mem_multiplier", "maintenance_work_mem", "max_parallel_workers_per_gather",
	"jit",		"statement_timeout",
};

void
owner_enter(OwnerContext *context, Oid owner, List *settings)
{
	GetUserIdAndSecContext(&context->saved_user, &context->saved_security);
	SetUserIdAndSecContext(owner, context->saved_security | SECURITY_LOCAL_USERID_CHANGE |
									  SECURITY_RESTRICTED_OPERATION);
	context->nest_level = NewGUCNestLevel();

	/*
	 * What is only logged, such as a plan with the keys to recompute, is not for another's
	 * client.
	 */
	if (client_min_messages < NOTICE && !has_privs_of_role(context->saved_user, owner))
		(void) set_config_option("client_min_messages", "notice", PGC_USERSET, PGC_S_SESSION,
								 GUC_ACTION_SAVE, true, 0, false);

	foreach_ptr (DefElem, setting, settings)
	{
		const char *value = strVal(setting->arg);

		/* Restoring a setting, or even looking one up, costs a small insert much. */
		if (strcmp(strcmp(setting->defname, "TimeZone") == 0
					   ? pg_get_timezone_name(session_timezone)
					   : GetConfigOption(setting->defname, false, false),
				   value) != 0)
			(void) set_config_option(setting->defname, value, PGC_USERSET, PGC_S_SESSION,
									 GUC_ACTION_SAVE, true, 0, false);
	}
}

void
owner_leave(const OwnerContext *context)
{
	AtEOXact_GUC(false, context->nest_level);
	SetUserIdAndSecContext(context->saved_user, context->saved_security);
	citus_stay_sequential();
}

void
owner_ignore_forced_policies(void)
{
	Oid owner;
	int security;

	GetUserIdAndSecContext(&owner, &security);
	SetUserIdAndSecContext(owner, security | SECURITY_NOFORCE_RLS);
}

bool
owner_allow_deferring(void)
{
	Oid owner;
	int security;

	GetUserIdAndSecContext(&owner, &security);
	if (owner != GetOuterUserId())
		return false;
	SetUserIdAndSecContext(owner, security & ~SECURITY_RESTRICTED_OPERATION);

	/* It was the restriction that kept our queries from being answered by views. */
	(void) set_config_option("matview_ch.rewrite", "off", PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
	return true;
}

/* "$user" is resolved now, and a caller's temporary objects can never come first. */
static char *
resolved_search_path(void)
{
	StringInfoData path;
	bool has_ours = false;
	ListCell *cell;

	initStringInfo(&path);
	foreach (cell, fetch_search_path(false))
	{
		char *schema = get_namespace_name(lfirst_oid(cell));

		if (schema == NULL || isTempNamespace(lfirst_oid(cell)))
			continue;
		has_ours |= strcmp(schema, EXTENSION_SCHEMA) == 0;
		appendStringInfo(&path, "%s, ", quote_identifier(schema));
	}
	appendStringInfoString(&path, has_ours ? "pg_temp" : EXTENSION_SCHEMA ", pg_temp");
	return path.data;
}

List *
owner_current_settings(void)
{
	List *settings = NIL;

	for (size_t i = 0; i < lengthof(stored_settings); i++)
	{
		const char *name = stored_settings[i];
		char *value = strcmp(name, "search_path") == 0
						  ? resolved_search_path()
						  : pstrdup(GetConfigOption(name, false, false));

		settings = lappend(settings, makeDefElem(pstrdup(name), (Node *) makeString(value), -1));
	}
	return settings;
}

void
owner_adopt_search_path(List *settings)
{
	foreach_node (DefElem, setting, settings)
		if (strcmp(setting->defname, "search_path") == 0)
			setting->arg = (Node *) makeString(resolved_search_path());
}

bool
owner_is_tuning(const char *name)
{
	for (size_t i = 0; i < lengthof(tuning_settings); i++)
		if (strcmp(name, tuning_settings[i]) == 0)
			return true;
	return false;
}

List *
owner_deciding_settings(List *settings)
{
	List *deciding = NIL;

	foreach_node (DefElem, setting, settings)
		if (strcmp(setting->defname, "search_path") != 0 && !owner_is_tuning(setting->defname))
			deciding = lappend(deciding, setting);
	return deciding;
}

bool
owner_is_stored_setting(const char *name)
{
	for (size_t i = 0; i < lengthof(stored_settings); i++)
		if (strcmp(name, stored_settings[i]) == 0)
			return true;
	return owner_is_tuning(name);
}

List *
owner_setting_names(void)
{
	List *names = NIL;

	for (size_t i = 1; i < lengthof(stored_settings); i++)
		names = lappend(names, unconstify(char *, stored_settings[i]));
	for (size_t i = 0; i < lengthof(tuning_settings); i++)
		names = lappend(names, unconstify(char *, tuning_settings[i]));
	return names;
}

DefElem *
owner_given_setting(const char *name, char *value)
{
	ListCell *cell;

	foreach (cell, owner_setting_names())
		if (pg_strcasecmp(name, lfirst(cell)) == 0)
			return makeDefElem(pstrdup(lfirst(cell)), value ? (Node *) makeString(value) : NULL,
							   -1);
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("a view does not store the setting \"%s\"", name),
			errhint("It stores %s.", sql_join(owner_setting_names(), ", ")));
}

DefElem *
owner_empty_search_path(void)
{
	return makeDefElem("search_path", (Node *) makeString("pg_catalog, pg_temp"), -1);
}
