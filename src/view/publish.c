/*
 * publish.c
 *    Making the view that users name, with its row_filter.
 */
#include "postgres.h"

#include "commands/trigger.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/sql.h"
#include "definition/expression.h"
#include "view/reshape.h"
#include "view/view.h"

#define READ_ONLY_TRIGGER "matview_ch_read_only"

/* An expression that is about to be replaced need not suit the new columns. */
static void
reshape(const Definition *def, Query *query, ViewRequest request)
{
	if (reshape_only_adds(def->relid, query))
		return;
	for (const ViewOption *option = view_options; option->name != NULL; option++)
		if (option->part != PART_DEFINITION && *view_option_in(&request, option) != NULL)
			definition_drop_part(def, option->part);
	reshape_view(def->relid, query);
}

void
view_publish(Definition *def, const char *select, const ViewRequest *request)
{
	char *name = definition_name_sql(def);
	Query *query = sql_parse_select(select);
	char *filter;

	/* Its columns may have been renamed since it got the query. */
	if (request->follows_upstream && !definition_is_live(def))
		select = sql_query_text(view_name_columns(query, view_column_names(def->relid)));
	if (OidIsValid(def->relid))
		reshape(def, query, *request);
	sql_run("CREATE %s VIEW %s AS %s", OidIsValid(def->relid) ? "OR REPLACE" : "", name, select);
	def->relid = get_relname_relid(def->name, def->namespace);

	/* The filter is an expression on the view, so it can be parsed only now. */
	if (request->row_filter != NULL)
		expression_store(def, PART_ROW_FILTER,
						 view_option_is_set(request->row_filter)
							 ? expression_parse(def, PART_ROW_FILTER, request->row_filter)
							 : NULL);
	filter = expression_text(def, PART_ROW_FILTER);
	if (filter != NULL)
		sql_run("CREATE OR REPLACE VIEW %s WITH (security_barrier) AS "
				"SELECT * FROM (%s) AS %s WHERE %s",
				name, select, quote_identifier(def->name), filter);
}

/* The argument is for whoever is puzzled by the definition that \d+ shows above it. */
void
view_refuse_writes(const Definition *def)
{
	if (get_rel_relkind(def->relid) == RELKIND_VIEW &&
		!OidIsValid(get_trigger_oid(def->relid, READ_ONLY_TRIGGER, true)))
		sql_run("CREATE TRIGGER " READ_ONLY_TRIGGER " INSTEAD OF INSERT OR UPDATE OR DELETE ON %s "
				"FOR EACH ROW EXECUTE FUNCTION matview_ch.refuse_write("
				"'matview_ch.show_create() gives the query of this materialized view')",
				definition_name_sql(def));
}
