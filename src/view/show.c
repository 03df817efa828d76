/*
 * show.c
 *    The call that would create a view again.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "definition/expression.h"
#include "split/stability.h"
#include "target/layout.h"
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

/*
 * Those that it was given to tune it, and those that can matter to it and that the
 * session which runs the call may well have otherwise.
 */
static char *
settings_of(const Definition *def, bool shows_zone)
{
	Stability stability = stability_of((Node *) list_make3(definition_stored_query(def, PART_QUERY),
														   definition_stored_query(def, PART_SCOPE),
														   definition_stored_query(def, PART_TTL)),
									   NULL);
	StringInfoData object;

	shows_zone |= stability != STABILITY_FIXED || OidIsValid(definition_part(def, PART_TTL)) ||
				  OidIsValid(def->target);
	initStringInfo(&object);
	foreach_node (DefElem, setting, def->settings)
	{
		const char *name = setting->defname;
		const char *value = strVal(setting->arg);

		if (strcmp(name, "TimeZone") == 0
				? !shows_zone
				: !owner_is_tuning(name) &&
					  (stability <= STABILITY_ZONE || strcmp(name, "search_path") == 0 ||
					   (stability == STABILITY_NONE &&
						strcmp(value, GetConfigOptionResetString(name)) == 0)))
			continue;
		appendStringInfo(&object, "%s\"%s\": ", object.len > 0 ? ", " : "{", name);
		escape_json(&object, value);
	}
	return object.len > 0 ? psprintf("%s}", object.data) : NULL;
}

char *
view_show_settings(const Definition *def)
{
	return settings_of(def, true);
}

static bool
has_users_target(const Definition *def)
{
	return OidIsValid(def->target) &&
		   (def->kind == KIND_INCREMENTAL || def->target != definition_part(def, PART_ROWS));
}

/* What the call would name its columns: as its target does, if it names one. */
static List *
names_as_created(const Definition *def)
{
	List *names = NIL;

	if (!has_users_target(def))
		return view_column_names(def->relid);
	if (def->kind == KIND_INCREMENTAL)
		return view_query_names(view_require_query(def));
	foreach_int (attnum, layout_target_columns(def, view_require_query(def)))
		names = lappend(names, makeString(get_attname(def->target, attnum, false)));
	return names;
}

static Query *
query_as_created(const Definition *def)
{
	Query *query = view_require_query(def);
	List *shown = names_as_created(def);
	List *names = NIL;

	foreach_int (attnum, layout_positions(def, query))
		names = lappend(names, list_nth(shown, attnum - 1));
	return view_name_columns(query, names);
}

static const char *
option_as_created(const Definition *def, const ViewOption *option)
{
	Query *holder = definition_stored_query(def, option->part);
	PlannedStmt plan = {T_PlannedStmt};
	int nest_level;
	char *text;

	if (option->part == PART_DEFINITION || holder == NULL || !has_users_target(def))
		return view_option_of(def, option);
	plan.rtable = holder->rtable;
	linitial_node(RangeTblEntry, plan.rtable)->alias = makeAlias(def->name, names_as_created(def));
	nest_level = sql_use_exact_literals();
	text = deparse_expression((Node *) linitial_node(TargetEntry, holder->targetList)->expr,
							  deparse_context_for_plan_tree(&plan, list_make1(def->name)), false,
							  false);
	AtEOXact_GUC(false, nest_level);
	return text;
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
		append_argument(&call, option->name, option_as_created(def, option));
	if (has_users_target(def))
		append_argument(&call, "target", sql_relation_name(def->target));
	append_argument(&call, "settings", settings_of(def, false));
	if (!is_core)
		append_query(&call, query_as_created(def));
	appendStringInfoString(&call, ");");
	owner_leave(&context);
	return call.data;
}
