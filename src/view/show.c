/*
 * show.c
 *    The call that would create a view again.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/sql.h"
#include "catalog/expression.h"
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

char *
view_show_create(Oid relid)
{
	Definition *def = definition_require(relid, AccessShareLock);
	bool is_core = get_rel_relkind(relid) == RELKIND_MATVIEW;
	OwnerContext context;
	StringInfoData call;

	(void) view_kind(def);

	/* With every name qualified, the call means the same wherever it is pasted. */
	owner_enter(&context, def->owner, lappend(list_copy(def->settings), owner_empty_search_path()));
	initStringInfo(&call);
	appendStringInfo(&call, "SELECT matview_ch.%s(%s", is_core ? "alter_view" : "create_view",
					 quote_literal_cstr(definition_name_sql(def)));
	append_argument(&call, "refresh", definition_option(def, "refresh"));
	if (OidIsValid(def->target) && !is_core &&
		(def->kind == KIND_INCREMENTAL || def->target != definition_part(def, PART_ROWS)))
		append_argument(&call, "target", sql_relation_name(def->target));
	append_argument(&call, "on_change", definition_option(def, "on_change"));
	append_argument(&call, "scope", expression_text(def, PART_SCOPE));
	append_argument(&call, "ttl", expression_text(def, PART_TTL));
	append_argument(&call, "row_filter", expression_text(def, PART_ROW_FILTER));
	if (!is_core)
		append_query(&call, view_require_query(def));
	appendStringInfoString(&call, ");");
	owner_leave(&context);
	return call.data;
}
