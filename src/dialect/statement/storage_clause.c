/*
 * storage_clause.c
 *    ENGINE clauses as calls of set_engine(), and FINAL.
 *
 * PARTITION BY makes no partitions.  It joins the key, which keeps its rows
 * from merging, and DROP PARTITION deletes by it.
 */
#include "postgres.h"

#include "dialect/function/fn_aggregate.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "dialect/statement/translators.h"

#define ANY_VALUE "matview_ch.\"any\""

typedef struct EngineName
{
	const char *name;
	const char *ours;
	int max_args;
} EngineName;

static const EngineName engine_names[] = {
	{"MergeTree", "plain"},
	{"SummingMergeTree", "summing", 1},
	{"AggregatingMergeTree", "aggregating"},
	{"ReplacingMergeTree", "replacing", 2},
	{"Null", "null"},
	{"Memory", "plain"},
	{"Log", "plain"},
	{"TinyLog", "plain"},
	{"StripeLog", "plain"},
};

static const EngineName *
find_engine(const ChEngine *engine)
{
	for (int i = 0; i < lengthof(engine_names); i++)
	{
		if (strcmp(engine->name, engine_names[i].name) != 0)
			continue;
		if (list_length(engine->args) > engine_names[i].max_args)
			ch_error(engine->spot, ERRCODE_INVALID_TABLE_DEFINITION,
					 "engine %s has too many arguments", engine->name);
		return &engine_names[i];
	}
	ch_refuse(engine->spot, psprintf("engine \"%s\"", engine->name),
			  strstr(engine->name, "Collapsing") ? "Use ReplacingMergeTree(version, is_deleted)."
			  : strcmp(engine->name, "Distributed") == 0
				  ? "Use the local table; PostgreSQL reaches other servers with postgres_fdw."
				  : "Insert the rows into a MergeTree or Null table.");
}

static bool
engine_is(const ChEngine *engine, const char *ours)
{
	return engine && strcmp(find_engine(engine)->ours, ours) == 0;
}

bool
ch_engine_combines(const ChEngine *engine)
{
	return engine_is(engine, "summing") || engine_is(engine, "aggregating");
}

static bool
engine_merges(const ChEngine *engine)
{
	return ch_engine_combines(engine) || engine_is(engine, "replacing");
}

static bool
has_name(List *nodes, const char *name)
{
	ListCell *cell;

	foreach (cell, nodes)
	{
		const ChNode *node = lfirst(cell);

		if (node->kind == NODE_NAME && strcmp(node->text, name) == 0)
			return true;
	}
	return false;
}

static List *
sorting_key(const ChEngine *engine)
{
	return ch_key_parts(engine->order_by ? engine->order_by : engine->primary_key);
}

/* The parts of PARTITION BY that can tell apart rows of one sorting key. */
static List *
dividing_key(const ChEngine *engine)
{
	List *sorting = sorting_key(engine);
	List *parts = NIL;
	ListCell *part;
	ListCell *cell;

	foreach (part, ch_key_parts(engine->partition_by))
	{
		bool divides = false;

		CHECK_FOR_INTERRUPTS();
		foreach (cell, ch_names_in(lfirst(part)))
			divides |= !has_name(sorting, ((ChNode *) lfirst(cell))->text);
		foreach (cell, sorting)
			divides &= !ch_spots_read_alike(((ChNode *) lfirst(cell))->spot,
											((ChNode *) lfirst(part))->spot);
		if (divides)
			parts = lappend(parts, lfirst(part));
	}
	return parts;
}

/* The columns that the keys read. */
static List *
placing_names(const ChEngine *engine)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, list_concat_copy(sorting_key(engine), ch_key_parts(engine->partition_by)))
		names = list_concat(names, ch_names_in(lfirst(cell)));
	return names;
}

static List *
translate_keys(ChScope *scope, List *nodes)
{
	List *keys = NIL;
	ListCell *cell;

	foreach (cell, nodes)
	{
		ChValue *key = ch_expression(scope, lfirst(cell));

		if (key->reads_row)
			keys =
				lappend(keys, key->qualified ? key : ch_make(key->type, LEVEL_ATOM, "(%v)", key));
	}
	return keys;
}

static const char *
list_sql(List *values)
{
	return ch_make(&ch_uint8, LEVEL_ATOM, "%L", values)->sql;
}

static ChColumn *
column_argument(const ChTable *table, const ChNode *node)
{
	if (node->kind != NODE_NAME)
		ch_error(node->spot, ERRCODE_INVALID_TABLE_DEFINITION,
				 "engine's argument must be a column");
	return ch_require_column(table, node->text, node->spot);
}

/* The columns that SummingMergeTree((a, b)) lists; NIL for all. */
static List *
listed_columns(const ChTable *table, List *placing)
{
	List *listed = table->engine->args ? ch_key_parts(linitial(table->engine->args)) : NIL;
	ListCell *cell;

	foreach (cell, listed)
	{
		if (has_name(placing, column_argument(table, lfirst(cell))->name))
			ch_error(((ChNode *) lfirst(cell))->spot, ERRCODE_INVALID_TABLE_DEFINITION,
					 "column \"%s\" is in the table's key, and cannot be summed",
					 ((ChNode *) lfirst(cell))->text);
	}
	return listed;
}

/* The aggregate that merges each column: NULL for those of the keys. */
static List *
column_mergers(const ChTable *table)
{
	List *placing = placing_names(table->engine);
	List *listed = listed_columns(table, placing);
	List *mergers = NIL;
	ListCell *cell;

	foreach (cell, table->columns)
	{
		const ChColumn *column = lfirst(cell);
		const ChType *type = column->type;
		const char *merger = ANY_VALUE;
		bool is_listed = !listed || has_name(listed, column->name);

		if (has_name(placing, column->name))
			merger = NULL;
		else if (type->kind == CH_STATE)
			merger = "matview_ch.merge_states";
		else if (is_listed && type->function)
			merger = ch_simple_state_merger(type);
		else if (is_listed && ch_is_number(type) && engine_is(table->engine, "summing"))
			merger = type->kind == CH_BOOL ? "bool_or" : "sum";
		mergers = lappend(mergers, (char *) merger);
	}
	return mergers;
}

/* Summing drops a row whose sums are zero, unless it merges states too. */
static bool
drops_zero_rows(const ChTable *table, List *mergers)
{
	bool has_sums = false;
	ListCell *column;
	ListCell *merger;

	forboth (column, table->columns, merger, mergers)
	{
		if (!lfirst(merger) || strcmp(lfirst(merger), ANY_VALUE) == 0)
			continue;
		if (((ChColumn *) lfirst(column))->type->function || strcmp(lfirst(merger), "sum") != 0)
			return false;
		has_sums = true;
	}
	return has_sums;
}

static List *
add_argument(List *arguments, const char *name, const char *value)
{
	return lappend(arguments, psprintf("%s => %s", name, quote_literal_cstr(value)));
}

/* Every column gets a rule, so that none is summed or refused by default. */
static List *
add_rules(List *arguments, const ChTable *table)
{
	List *mergers = column_mergers(table);
	List *rules = NIL;
	bool is_summing = engine_is(table->engine, "summing");
	ListCell *cell;
	ListCell *merger;

	forboth (cell, table->columns, merger, mergers)
	{
		const ChColumn *column = lfirst(cell);

		if (!lfirst(merger) || column->type->kind == CH_STATE)
			continue;
		rules = lappend(
			rules, psprintf("%s(%s)", (char *) lfirst(merger), quote_identifier(column->name)));

		/* Our summing engine would take it for a plain sum, and drop its zeros. */
		is_summing &= !column->type->function || strcmp(column->type->function, "sum") != 0;
	}
	if (!is_summing)
		lsecond(arguments) = "'aggregating'";
	return rules ? add_argument(arguments, "merge_with", sql_join(rules, ", ")) : arguments;
}

static List *
add_version(List *arguments, const ChTable *table)
{
	ListCell *cell;

	foreach (cell, table->engine->args)
	{
		const ChColumn *column = column_argument(table, lfirst(cell));
		bool is_version = foreach_current_index(cell) == 0;

		if (!ch_is_integer(column->type) && !(is_version && ch_is_time(column->type)))
			ch_error(((ChNode *) lfirst(cell))->spot, ERRCODE_DATATYPE_MISMATCH,
					 "column \"%s\" must be an integer%s", column->name,
					 is_version ? " or a time" : "");
		arguments = add_argument(arguments, is_version ? "version" : "is_deleted", column->name);
	}
	return arguments;
}

static const char *
ttl_sql(ChScript *script, const ChTable *table, ChNode *node)
{
	ChScope *scope = ch_table_scope(script, table, node->spot, false);
	ChValue *ttl;

	/* Expiry can use an index only for the plainest form. */
	scope->keeps_zone = true;
	ttl = ch_expression(scope, node);
	if (!ch_is_time(ttl->type))
		ch_error(node->spot, ERRCODE_DATATYPE_MISMATCH, "TTL must be a Date or a DateTime");
	return ttl->sql;
}

/* ClickHouse finds rows by their sorting key, and so should we. */
static void
emit_index(ChScript *script, const ChTable *table, ChScope *scope)
{
	const ChEngine *engine = table->engine;
	List *keys = translate_keys(scope, sorting_key(engine));
	int count = 0;

	if (engine->primary_key)
		keys = translate_keys(scope, ch_key_parts(engine->primary_key));
	while (count < Min(list_length(keys), INDEX_MAX_KEYS) &&
		   !((ChValue *) list_nth(keys, count))->is_stable)
		count++;
	if (count > 0)
		ch_emit(script, "CREATE INDEX ON %s (%s)", ch_table_sql(table),
				list_sql(list_truncate(keys, count)));
}

void
ch_emit_engine(ChScript *script, ChTable *table, bool is_new)
{
	const ChEngine *engine = table->engine;
	const char *ours = find_engine(engine)->ours;
	ChScope *scope = ch_table_scope(script, table, engine->spot, true);
	List *arguments = list_make2(ch_table_literal(table), quote_literal_cstr(ours));
	bool is_sorted = strstr(engine->name, "MergeTree") != NULL;

	translate_keys(scope, ch_key_parts(engine->partition_by));
	table->merges = engine_merges(engine);
	if (table->merges && !engine->order_by && !engine->primary_key)
		ch_report(engine->spot, ERRCODE_INVALID_TABLE_DEFINITION,
				  "ORDER BY tuple() merges all rows into one.", "engine %s needs ORDER BY",
				  engine->name);
	if (table->merges)
		arguments =
			add_argument(arguments, "order_by",
						 list_sql(translate_keys(
							 scope, list_concat_copy(sorting_key(engine), dividing_key(engine)))));
	else if (is_new && is_sorted)
		emit_index(script, table, scope);

	if (ch_engine_combines(engine))
		arguments = add_rules(arguments, table);
	else
		arguments = add_version(arguments, table);
	if (engine->ttl && !is_sorted)
		ch_error(engine->ttl->spot, ERRCODE_INVALID_TABLE_DEFINITION, "engine %s takes no TTL",
				 engine->name);
	if (engine->ttl)
		arguments = add_argument(arguments, "ttl", ttl_sql(script, table, engine->ttl));
	if (engine->ttl || strcmp(ours, "plain") != 0)
		ch_emit(script, "SELECT matview_ch.set_engine(%s)", sql_join(arguments, ", "));
}

/* MODIFY TTL, REMOVE TTL and MODIFY ORDER BY */
void
ch_modify_storage(ChScript *script, const ChStatement *statement)
{
	ChTable *table = ch_require_storage(script, statement->name);
	ChEngine *engine = table->engine;

	if (statement->kind == STATEMENT_MODIFY_TTL)
		ch_emit(script, "SELECT matview_ch.set_engine(%s, ttl => %s)", ch_table_literal(table),
				quote_literal_cstr(statement->expr ? ttl_sql(script, table, statement->expr) : ""));
	else if (!engine)
		ch_refuse(statement->spot, "MODIFY ORDER BY on a table that has no ENGINE clause",
				  "Use matview_ch.set_engine().");
	else
	{
		List *names = ch_names_in(statement->expr);
		ListCell *cell;

		/* A shorter key would blend rows. */
		foreach (cell, engine->order_by ? ch_names_in(engine->order_by) : NIL)
		{
			if (!has_name(names, ((ChNode *) lfirst(cell))->text))
				ch_refuse(statement->expr->spot, "taking a column out of ORDER BY", NULL);
		}
		engine->order_by = statement->expr;
		ch_emit_engine(script, table, false);
	}
	if (!engine)
		return;
	if (statement->kind == STATEMENT_MODIFY_TTL)
		engine->ttl = statement->expr;
	ch_comment_on_table(script, table);
}

static char *
latest_rows_sql(const ChTable *table, const char *keys)
{
	List *args = table->engine->args;
	const char *version =
		args ? quote_identifier(column_argument(table, linitial(args))->name) : NULL;
	char *sql =
		psprintf("(SELECT DISTINCT ON (%s) * FROM %s ORDER BY %s, %s%s_mv_order DESC)", keys,
				 ch_table_sql(table), keys, version ? version : "", version ? " DESC, " : "");

	if (list_length(args) < 2)
		return sql;
	return psprintf("(SELECT * FROM %s AS q WHERE %s::integer = 0)", sql,
					quote_identifier(column_argument(table, lsecond(args))->name));
}

static char *
combined_rows_sql(const ChTable *table, const char *keys)
{
	List *mergers = column_mergers(table);
	List *items = NIL;
	List *tests = NIL;
	ListCell *cell;
	ListCell *merger;

	forboth (cell, table->columns, merger, mergers)
	{
		const ChColumn *column = lfirst(cell);
		const char *name = quote_identifier(column->name);
		const char *function = lfirst(merger) ? lfirst(merger) : ANY_VALUE;

		if (has_name(sorting_key(table->engine), column->name))
			items = lappend(items, (char *) name);
		else
			items = lappend(items, psprintf("%s(%s)::%s AS %s", function, name,
											ch_type_sql(column->type), name));
		if (strcmp(function, "sum") == 0)
			tests = lappend(tests, psprintf("sum(%s) IS DISTINCT FROM 0", name));
	}
	return psprintf(
		"(SELECT %s FROM %s GROUP BY %s%s)", sql_join(items, ", "), ch_table_sql(table), keys,
		drops_zero_rows(table, mergers) ? psprintf(" HAVING %s", sql_join(tests, " OR ")) : "");
}

/* Unlike a merge, FINAL does combine rows of different partitions. */
char *
ch_final_sql(ChScript *script, const ChTable *table)
{
	List *keys;
	const char *keys_sql;

	if (!engine_merges(table->engine) || !dividing_key(table->engine))
		return psprintf("matview_ch.final(NULL::%s)", ch_table_sql(table));
	keys = translate_keys(ch_table_scope(script, table, table->engine->spot, true),
						  sorting_key(table->engine));
	keys_sql = keys ? list_sql(keys) : "0::bigint";
	return ch_engine_combines(table->engine) ? combined_rows_sql(table, keys_sql)
											 : latest_rows_sql(table, keys_sql);
}
