/*
 * control_view.c
 *    DETACH and ATTACH, and the SYSTEM commands on views.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "commands/comment.h"
#include "miscadmin.h"

#include "dialect/statement/translators.h"

/* The definition will not have the query while the view is detached. */
static void
detach(ChScript *script, ChTable *view)
{
	Definition *def = OidIsValid(view->relid) ? definition_find(view->relid) : NULL;
	Query *query = def ? definition_part_query(def, PART_QUERY) : NULL;

	if (query && script->is_running)
	{
		OwnerContext context;

		/* So that every name is qualified. */
		owner_enter(&context, GetUserId(), list_make1(owner_empty_search_path()));
		view->detached_sql = sql_query_text(query);
		owner_leave(&context);
	}
	ch_emit(script, "SELECT matview_ch.alter_view(%s, query => '')", ch_table_literal(view));
}

static void
reattach(ChScript *script, ChTable *view)
{
	if (view->detached_sql)
		ch_emit(script, "SELECT matview_ch.alter_view(%s, query => %s)", ch_table_literal(view),
				ch_dollar_quote(view->detached_sql));
	else if (view->query && ch_has_all_tables(script, ch_parse_query_text(view->query)))
		ch_retranslate_in_zone(script, view, false);
	view->detached_sql = NULL;
}

/* DETACH and ATTACH.  What is detached stays in PostgreSQL, but the dialect refuses to use it. */
void
ch_attachment(ChScript *script, const ChStatement *statement)
{
	bool detaches = statement->kind == STATEMENT_DETACH;
	ChTable *table = ch_find_table(script, statement->name);

	if (statement->is_optional &&
		(detaches ? !table || table->is_detached : table && !table->is_detached))
		return;
	if (detaches || !table)
		table = ch_require_table(script, statement->name);
	else if (!table->is_detached)
		ch_error(statement->name->spot, ERRCODE_DUPLICATE_TABLE, "table \"%s\" is not detached",
				 table->name);
	/* The mark would take the place of a user's comment. */
	if (!table->engine && !table->query && !table->is_detached &&
		(!table->target || GetComment(table->relid, RelationRelationId, 0)))
		ch_refuse(statement->name->spot, "detaching what was not created in ClickHouse's dialect",
				  "For a view, use matview_ch.alter_view(view, query => '').");

	if (table->kind == CH_REFRESHABLE_VIEW)
		ch_emit(script, "SELECT matview_ch.%s_view(%s)", detaches ? "stop" : "start",
				ch_table_literal(table));
	else if (table->kind == CH_INCREMENTAL_VIEW && detaches)
		detach(script, table);
	else if (table->kind == CH_INCREMENTAL_VIEW)
		reattach(script, table);
	table->is_detached = detaches;
	ch_comment_on_table(script, table);
}

void
ch_system(ChScript *script, const ChStatement *statement)
{
	static const struct
	{
		const char *verb;
		const char *function;
		char *option;
	} commands[] = {
		{"REFRESH", "refresh_view", "wait => false"},
		{"WAIT", "wait_view"},
		{"CANCEL", "cancel_view"},
		{"STOP", "stop_view"},
		{"PAUSE", "stop_view", "cancel => false"},
		{"START", "start_view"},
	};
	List *arguments = NIL;
	int i = 0;

	while (strcmp(commands[i].verb, statement->word) != 0)
		i++;
	if (statement->name)
	{
		ChTable *view = ch_require_table(script, statement->name);

		ch_require_refreshable(view, statement->name);
		arguments = list_make1(ch_table_literal(view));
	}
	if (commands[i].option)
		arguments = lappend(arguments, commands[i].option);
	ch_emit(script, "SELECT matview_ch.%s(%s)", commands[i].function, sql_join(arguments, ", "));
}

/* STOP and START MERGES.  Without a name, of all the caller's tables. */
void
ch_system_merges(ChScript *script, const ChStatement *statement)
{
	ChTable *table = statement->name ? ch_find_table(script, statement->name) : NULL;

	table = table && table->target ? table->target : table;
	if (table && ch_merges(table))
		ch_emit(script, "SELECT matview_ch.%s_view(%s)", statement->word, ch_table_literal(table));
	else if (!statement->name)
		ch_emit(
			script,
			"SELECT matview_ch.%s_view(relation) FROM matview_ch.definitions() JOIN pg_catalog.pg_class ON oid = relation"
			" WHERE kind = 'state table' AND pg_catalog.pg_has_role(relowner, 'USAGE')",
			statement->word);
}
