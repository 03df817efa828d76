/*
 * show.c
 *    The call that would create a view again.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"

#include "base/sql.h"
#include "definition/expression.h"
#include "split/stability.h"
#include "view/view.h"

static void
append_argument(StringInfo call, const char *name, const char *value)
{
	if (value != NULL)
		appendStringInfo(call, ",\n  %s => %s", name, quote_literal_cstr(value));
}

static void
append_query(StringInfo call, Query *query)
{
	char *text = sql_query_pretty_text(query);
	char *quote = "$query$";

	for (int i = 1; strstr(text, quote) != NULL; i++)
		quote = psprintf("$query%d$", i);
	appendStringInfo(call, ",\n  query => %s\n%s\n%s", quote, text, quote);
}

/* Those that can matter to it, and that the session which runs the call may well have otherwise. */
static char *
settings_of(const Definition *def)
{
	Stability stability =
		stability_of((Node *) list_make3(view_require_query(def),
										 sql_view_query(definition_part(def, PART_SCOPE)),
										 sql_view_query(definition_part(def, PART_TTL))),
					 NULL);
	StringInfoData object;
	ListCell *cell;

	if (stability == STABILITY_FIXED && !OidIsValid(definition_part(def, PART_TTL)) &&
		!OidIsValid(def->target))
		return NULL;
	initStringInfo(&object);
	foreach (cell, def->settings)
	{
		DefElem *setting = lfirst(cell);
		const char *value = strVal(setting->arg);

		if (strcmp(setting->defname, "TimeZone") != 0 &&
			(stability <= STABILITY_ZONE || strcmp(setting->defname, "search_path") == 0 ||
			 (stability == STABILITY_NONE &&
			  strcmp(value, GetConfigOptionResetString(setting->defname)) == 0)))
			continue;
		appendStringInfo(&object, "%s\"%s\": ", object.len > 0 ? ", " : "{", setting->defname);
		escape_json(&object, value);
	}
	return object.len > 0 ? psprintf("%s}", object.data) : NULL;
}

char *
view_show_create(Oid relid)
{
	Definition *def = definition_require(relid, AccessShareLock);
	bool is_core = get_rel_relkind(relid) == RELKIND_MATVIEW;
	OwnerContext context;
	StringInfoData call;

	(void) view_kind(def);
	definition_require_update();

	/* With every name qualified, the call means the same wherever it is pasted. */
	owner_enter(&context, def->owner, lappend(list_copy(def->settings), owner_empty_search_path()));
	initStringInfo(&call);
	appendStringInfo(&call, "SELECT matview_ch.%s(%s", is_core ? "alter_view" : "create_view",
					 quote_literal_cstr(definition_name_sql(def)));
	for (const ViewOption *option = view_options; option->name != NULL; option++)
		append_argument(&call, option->name,
						option->part == PART_DEFINITION ? definition_option(def, option->name)
														: expression_text(def, option->part));
	if (OidIsValid(def->target) && !is_core &&
		(def->kind == KIND_INCREMENTAL || def->target != definition_part(def, PART_ROWS)))
		append_argument(&call, "target", sql_relation_name(def->target));
	if (!is_core)
	{
		append_argument(&call, "settings", settings_of(def));
		append_query(&call, view_require_query(def));
	}
	appendStringInfoString(&call, ");");
	owner_leave(&context);
	return call.data;
}
