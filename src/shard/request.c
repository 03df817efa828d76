/*
 * request.c
 *    What a coordinator asks of its shards, which matview_ch.serve_shard() does.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"

#include "base/accumulator.h"
#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/expression.h"
#include "shard/request.h"
#include "split/footprint.h"
#include "split/helper.h"
#include "split/published.h"
#include "split/stored.h"

void
request_enter(OwnerContext *context, Oid role, List *settings)
{
	DefElem *strings = makeDefElem("standard_conforming_strings", (Node *) makeString("on"), -1);

	owner_enter(context, role,
				list_concat_copy(settings, list_make2(owner_empty_search_path(), strings)));
}

char *
request_expression(const Definition *def, Node *expr)
{
	OwnerContext context;
	char *text;

	request_enter(&context, GetUserId(), NIL);
	text = expr ? sql_expression_text(expr, definition_part(def, PART_TOTALS), NULL) : NULL;
	owner_leave(&context);
	return text;
}

List *
request_new(const Definition *def, const char *action)
{
	return list_make4("action", unconstify(char *, action), "prefix",
					  unconstify(char *, definition_option(def, OPTION_PREFIX)));
}

char *
request_object(List *pairs)
{
	StringInfoData json;

	initStringInfo(&json);
	for (int i = 0; i < list_length(pairs); i += 2)
		if (list_nth(pairs, i + 1) != NULL)
		{
			appendStringInfoString(&json, json.len > 0 ? ", " : "");
			escape_json(&json, list_nth(pairs, i));
			appendStringInfoString(&json, ": ");
			escape_json(&json, list_nth(pairs, i + 1));
		}
	return psprintf("{%s}", json.data);
}

char *
request_json(List *request)
{
	return quote_literal_cstr(
		request_object(request_add(list_copy(request), "format", CppAsString2(FORMAT_CURRENT))));
}

List *
request_keep(const Definition *def)
{
	List *columns = stored_columns_of(definition_part_query(def, PART_BLOCK));
	List *request = request_new(def, "keep");
	Node *ttl = expression_load(def, PART_TTL);
	List *settings = NIL;

	foreach_node (DefElem, setting, def->settings)
		settings = request_add(settings, setting->defname, strVal(setting->arg));
	request = request_add(request, "settings", request_object(settings));
	request = request_add(request, "on_change", definition_option(def, "on_change"));
	if (ttl != NULL)
		request = request_add(request, "ttl",
							  request_expression(def, published_to_stored(def, ttl, "ttl")));
	return request_add(request, "columns", stored_column_list(columns, list_length(columns), NULL));
}

/* If the block has this call's partial results, gives it the call. */
static bool
restore_aggregate(Node *node, void *context)
{
	const Definition *def = linitial(context);
	TargetEntry *column = lsecond(context);
	Aggref *partial = (Aggref *) column->expr;
	Aggref *call = (Aggref *) node;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, restore_aggregate, context, 0);
	if (!IsA(node, Aggref))
		return expression_tree_walker(node, restore_aggregate, context);
	if (!OidIsValid(accumulator_catalog_row(call->aggfnoid)->aggfinalfn) ||
		!equal(call->aggargtypes, partial->aggargtypes) ||
		accumulator_catalog_row(call->aggfnoid)->aggtransfn !=
			accumulator_catalog_row(partial->aggfnoid)->aggtransfn ||
		castNode(Aggref, helper_partial(def, call, partial->aggtype))->aggfnoid !=
			partial->aggfnoid)
		return false;
	partial->aggfnoid = call->aggfnoid;
	partial->aggtype = call->aggtype;
	return true;
}

Query *
request_block(const Definition *def)
{
	Query *block = definition_part_query(def, PART_BLOCK);

	foreach_node (TargetEntry, entry, block->targetList)
		if (entry->resname != NULL && strncmp(entry->resname, "fold_", 5) == 0 &&
			IsA(entry->expr, Aggref))
			(void) restore_aggregate((Node *) definition_part_query(def, PART_QUERY),
									 list_make2(unconstify(Definition *, def), entry));
	return block;
}

Oid
request_table_of(Query *block)
{
	if (block == NULL || list_length(block->rtable) == 0)
		elog(ERROR, "the block of a sharded view reads no table");
	return linitial_node(RangeTblEntry, block->rtable)->relid;
}

/*
 * Splitting this query gives the block back, since it has the same aggregates in the same order.
 * Those that a sum brings along are left for it to bring.  Every name is qualified, as a shard
 * may have other objects on the same search_path.
 */
char *
request_query(Query *block, bool rolls_up, const char *more_columns, const char *from)
{
	Oid table = request_table_of(block);
	List *columns = NIL;
	List *keys = NIL;
	OwnerContext context;
	char *condition;

	request_enter(&context, GetUserId(), NIL);
	foreach_ptr (StoredColumn, column, stored_columns_of(block))
	{
		if (column->kind == STORED_PEAK ||
			(rolls_up && (column->kind == STORED_ROWS || column->kind == STORED_COUNT)))
			continue;
		columns = lappend(columns,
						  psprintf("%s AS %s", sql_expression_text(column->expr, table, "source"),
								   stored_column_name(column)));
		if (column->kind == STORED_KEY)
			keys = lappend(keys, psprintf("%d", list_length(columns)));
	}
	condition =
		block->jointree->quals ? sql_expression_text(block->jointree->quals, table, "source") : "";
	owner_leave(&context);
	return psprintf("SELECT %s%s FROM %s AS source%s%s%s%s", sql_join(columns, ", "), more_columns,
					from, condition[0] ? " WHERE " : "", condition, keys ? " GROUP BY " : "",
					sql_join(keys, ", "));
}

/* A footprint lists only the types whose text may be seen, but an enum's order counts too. */
static List *
with_columns_as_text(Query *block)
{
	List *code = list_make1(block);

	foreach_node (Var, var, pull_vars_of_level((Node *) block, 0))
	{
		CoerceViaIO *text = makeNode(CoerceViaIO);

		text->arg = (Expr *) var;
		text->resulttype = TEXTOID;
		code = lappend(code, text);
	}
	return code;
}

char *
request_code(const Definition *def)
{
	Query *block = definition_stored_query(def, PART_BLOCK);
	Query *query = definition_stored_query(def, PART_QUERY);
	List *functions = NIL;
	List *types = NIL;
	Footprint footprint;

	if (block == NULL || query == NULL)
		return "{}";
	compat_flatten_group_exprs(block);
	footprint = footprint_of(def, with_columns_as_text(block));

	/* The block has helpers in place of a user's aggregates. */
	foreach_oid (function, footprint_of(def, list_make1(query)).functions)
		if (get_func_prokind(function) == PROKIND_AGGREGATE)
			footprint.functions = lappend_oid(footprint.functions, function);
	foreach_oid (function, footprint.functions)
		if (!part_is_name(get_func_name(function)))
			functions = lappend(functions, psprintf("%u", function));
	foreach_oid (type, footprint.types)
		types = lappend(types, psprintf("%u", getBaseType(type)));
	if (functions == NIL && types == NIL)
		return "{}";
	return *(char **) linitial(
		request_rows(psprintf("SELECT matview_ch.code_of('{%s}', '{%s}')", sql_join(functions, ","),
							  sql_join(types, ","))));
}

List *
request_rows(const char *sql)
{
	MemoryContext caller = CurrentMemoryContext;
	List *rows = NIL;
	int result;

	SPI_connect();
	if ((result = SPI_execute(sql, false, 0)) < 0)
		elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(result));
	MemoryContextSwitchTo(caller);
	for (uint64 i = 0; SPI_tuptable != NULL && i < SPI_tuptable->numvals; i++)
	{
		char **row = palloc(sizeof(char *) * SPI_tuptable->tupdesc->natts);

		for (int j = 0; j < SPI_tuptable->tupdesc->natts; j++)
			row[j] = SPI_getvalue(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, j + 1);
		rows = lappend(rows, row);
	}
	SPI_finish();
	return rows;
}

char *
request_serve(const char *sql)
{
	return *(char **) linitial(request_rows(psprintf("SELECT matview_ch.serve_shard(%s)", sql)));
}

ErrorData *
request_blame(ErrorData *error, const Definition *def, const char *shard, const char *server)
{
	error->message =
		psprintf("shard \"%s\"%s of view \"%s\": %s", shard,
				 server ? psprintf(" (on server \"%s\")", server) : "", def->name, error->message);
	error->context = NULL; /* it would quote the whole request */
	return error;
}
