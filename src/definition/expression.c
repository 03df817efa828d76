/*
 * expression.c
 *    A definition's scope, ttl and row_filter.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "base/sql.h"
#include "definition/expression.h"

Node *
expression_parse(const Definition *def, Part part, const char *text)
{
	if (part == PART_TTL)
		return sql_parse_expression(text, def->relid, TIMESTAMPTZOID, "ttl");
	return sql_parse_expression(text, def->relid, BOOLOID,
								part == PART_SCOPE ? "scope" : "row_filter");
}

void
expression_store(const Definition *def, Part part, Node *expr)
{
	Assert(definition_is_entered(def));
	if (expr == NULL)
		definition_drop_part(def, part);
	else
		definition_store_query(def, part,
							   psprintf("SELECT %s AS value FROM %s",
										sql_expression_text(expr, def->relid, NULL),
										definition_name_sql(def)));
}

char *
expression_text(const Definition *def, Part part)
{
	Query *query = definition_stored_query(def, part);

	if (query == NULL || query->targetList == NIL)
		return NULL;
	return sql_expression_text((Node *) linitial_node(TargetEntry, query->targetList)->expr,
							   def->relid, NULL);
}

/* Through its text, which restores the implicit cast and trusts nothing of the stored tree. */
Node *
expression_load(const Definition *def, Part part)
{
	char *text = expression_text(def, part);

	return text ? expression_parse(def, part, text) : NULL;
}

Query *
expression_unfiltered_query(const Definition *def)
{
	Query *query = sql_view_query(def->relid);
	RangeTblEntry *filtered = query->rtable ? linitial(query->rtable) : NULL;

	if (OidIsValid(definition_part(def, PART_ROW_FILTER)) && filtered != NULL &&
		filtered->rtekind == RTE_SUBQUERY)
		query = filtered->subquery;
	return sql_name_columns_after(query, def->relid);
}
