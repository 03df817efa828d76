/*
 * final.c
 *    FINAL.
 *
 * It is matview_ch.final(), except that, unlike a merge, it does combine the
 * rows that PARTITION BY keeps apart, and that PREWHERE comes first.  engine/rules.c
 * cannot write those queries, since translate() needs them before the table exists.
 * A Collapsing or Join table is a plain one, whose rows cancel only here and in OPTIMIZE.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "dialect/function/fn_aggregate.h"
#include "dialect/query/storage.h"

/* The definition's keys without those of PARTITION BY, which come last. */
static List *
sorting_keys(const ChEngine *engine, List *keys)
{
	List *sorting = ch_sorting_key(engine);
	int count = 0;
	ListCell *part;

	/* The definition has no constants, and nothing twice. */
	foreach (part, sorting)
	{
		bool counts = ch_names_in(lfirst(part)) != NIL;

		for (ListCell *earlier = list_head(sorting); earlier != part; earlier++)
			counts &= !ch_spots_read_alike(((ChNode *) lfirst(earlier))->spot,
										   ((ChNode *) lfirst(part))->spot);
		count += counts;
	}
	if ((!engine->order_by && !engine->primary_key) ||
		count + list_length(ch_dividing_key(engine)) != list_length(keys))
		return keys;
	return list_truncate(list_copy(keys), count);
}

static char *
latest_rows_sql(const ChMerging *merging, const char *from, const char *keys)
{
	char *sql =
		psprintf("(SELECT DISTINCT ON (%1$s) * FROM %2$s ORDER BY %1$s, %3$s%4$s_mv_order DESC)",
				 keys, from, merging->version ? quote_identifier(merging->version) : "",
				 merging->version ? " DESC NULLS LAST, " : "");

	if (!merging->is_deleted)
		return sql;
	return psprintf("(SELECT * FROM %s AS q WHERE %s::integer = 0)", sql,
					quote_identifier(merging->is_deleted));
}

bool
ch_is_key(List *keys, const ChColumn *column)
{
	foreach_ptr (const ChKey, key, keys)
		if (key->column && strcmp(key->column, column->name) == 0)
			return true;
	return false;
}

static char *
combined_rows_sql(const ChTable *table, const char *from, List *keys)
{
	List *items = NIL;
	List *tests = NIL;

	foreach_ptr (const ChColumn, column, table->columns)
	{
		const char *name = quote_identifier(column->name);
		const char *rule = column->rule;

		/* Within a partition, a column that is a part of PARTITION BY needs no rule. */
		if (!rule && ch_is_key(table->merging->keys, column) && column->type->function &&
			table->engine_kind == ENGINE_AGGREGATING)
			rule = ch_simple_state_rule(column->type, name, column->is_coarse);
		if (!rule)
			rule = psprintf("matview_ch.%s(%s)",
							column->type->kind == CH_STATE ? "merge_states" : "\"any\"", name);
		items = lappend(items, ch_is_key(keys, column) ? (char *) name
													   : psprintf("%s::%s AS %s", rule,
																  ch_type_sql(column->type), name));

		/* Where zeros are dropped, every rule is a sum or picks any value. */
		if (table->merging->drops_zero_rows && !strstr(rule, "\"any\"("))
			tests = lappend(
				tests,
				psprintf(strstr(rule, "nullable_sum(") ? "%s IS NOT NULL" : "%s <> '0'", rule));
	}
	return psprintf("(SELECT %s FROM %s GROUP BY %s%s%s)", sql_join(items, ", "), from,
					ch_keys_sql(keys), tests ? " HAVING " : "", sql_join(tests, " OR "));
}

/* Of a key's rows, the last with sign 1 and the first with -1 may stay. */
static char *
collapsing_sql(const char *table, const char *keys, const char *sign)
{
	return psprintf(
		"SELECT *, row_number() OVER (PARTITION BY %2$s, %3$s ORDER BY " CH_ARRIVAL_COLUMN
		" * -%3$s) = 1 AND"
		" CASE sign(sum(%3$s) OVER (PARTITION BY %2$s)) WHEN %3$s THEN true"
		" WHEN 0 THEN first_value(%3$s) OVER (PARTITION BY %2$s ORDER BY " CH_ARRIVAL_COLUMN
		" DESC) = 1"
		" ELSE false END AS _mv_stays FROM %1$s",
		table, keys, sign);
}

/*
 * A row cancels the last one before it of the other sign, so one stays if the balance
 * never falls back.
 */
static char *
versioned_sql(const char *table, const char *keys, const char *sign)
{
	return psprintf(
		"SELECT *, _mv_balance * %3$s > 0 AND _mv_balance = CASE %3$s WHEN 1 THEN min(_mv_balance) OVER later"
		" ELSE max(_mv_balance) OVER later END AS _mv_stays"
		" FROM (SELECT *, sum(%3$s) OVER (PARTITION BY %2$s ORDER BY " CH_ARRIVAL_COLUMN
		") AS _mv_balance FROM %1$s) AS q"
		" WINDOW later AS (PARTITION BY %2$s ORDER BY " CH_ARRIVAL_COLUMN " DESC)",
		table, keys, sign);
}

/* A query of the rows in `from` of a Collapsing or Join table, with _mv_stays. */
char *
ch_collapsed_sql(ChScript *script, const ChTable *table, const char *from, bool by_partition)
{
	const ChEngine *engine = table->engine;
	ChScope *scope = ch_table_scope(script, table, engine->spot, false);
	List *nodes =
		list_concat_copy(ch_sorting_key(engine), by_partition ? ch_dividing_key(engine) : NIL);
	List *keys = NIL;

	if (!engine->args)
		ch_error(engine->spot, ERRCODE_INVALID_TABLE_DEFINITION,
				 "engine %s needs a column of signs", engine->name);
	if (!ch_is_join(engine))
		nodes = list_concat(nodes, list_copy_tail(engine->args, 1));
	foreach_ptr (ChNode, node, nodes)
		keys = lappend(keys, ch_exact(ch_expression(scope, node)));
	if (ch_is_join(engine))
		return ch_sql("SELECT *, row_number() OVER (PARTITION BY %L ORDER BY " CH_ARRIVAL_COLUMN
					  "%s) = 1 AS _mv_stays FROM %s",
					  keys, engine->takes_last_row ? " DESC" : "", from);
	return (list_length(engine->args) == 1 ? collapsing_sql : versioned_sql)(
		from, keys ? ch_sql("%L", keys) : "0::bigint",
		ch_expression(scope, linitial(engine->args))->sql);
}

static char *
merged_rows_sql(const ChScope *scope, ChTable *table, const char *filtered)
{
	const char *from = filtered ? filtered : ch_table_sql(table);
	bool keeps_apart = scope->settings.keeps_partitions_apart;
	bool spans = table->engine && table->engine->partition_by && !keeps_apart;
	List *keys = spans || filtered ? ch_merging(scope->script, table)->keys : NIL;

	if (ch_collapses(table))
		return psprintf("(SELECT * FROM (%s) AS q WHERE _mv_stays%s)",
						ch_collapsed_sql(scope->script, table, from, keeps_apart),
						list_length(table->engine->args) == 1
							? psprintf(" AND %s = 1", quote_identifier(ch_dotted_name(
														  linitial(table->engine->args))))
							: "");
	if (spans)
		keys = sorting_keys(table->engine, keys);
	if (!filtered && (!spans || keys == table->merging->keys))
		return psprintf("matview_ch.final(NULL::%s)", from);
	return table->engine_kind == ENGINE_REPLACING
			   ? latest_rows_sql(table->merging, from, ch_keys_sql(keys))
			   : combined_rows_sql(table, from, keys);
}

/* PostgreSQL's column is wider, and holds a sum that ClickHouse would wrap.  NULL for any other. */
static char *
checked_sum_sql(const ChColumn *column)
{
	const ChType *type = column->type;

	if (!column->rule || !strstr(column->rule, "sum(") || type->kind != CH_INT ||
		type->bits > (type->is_signed ? 8 : 32))
		return NULL;
	return psprintf("matview_ch.within(%s, " INT64_FORMAT ", " INT64_FORMAT ")::%s",
					quote_identifier(column->name), ch_int_min(type), ch_int_max(type),
					ch_type_sql(type));
}

/* The table's columns, of which one fails if its sum does not fit.  NULL if none can. */
char *
ch_checked_columns_sql(ChScript *script, ChTable *table)
{
	List *items = NIL;
	bool can_fail = false;

	if (!ch_kind_combines(table->engine_kind) || !table->engine)
		return NULL;
	ch_merging(script, table);
	foreach_ptr (ChColumn, column, table->columns)
	{
		const char *name = quote_identifier(column->name);
		const char *sum = checked_sum_sql(column);

		can_fail |= sum != NULL;
		items = lappend(items, sum ? psprintf("%s AS %s", sum, name) : (char *) name);
	}
	return can_fail ? sql_join(items, ", ") : NULL;
}

/* `filtered` is NULL, or the table with a WHERE clause. */
char *
ch_final_sql(const ChScope *scope, ChTable *table, const char *filtered)
{
	char *rows = merged_rows_sql(scope, table, filtered);
	const char *columns = ch_checked_columns_sql(scope->script, table);

	return columns ? psprintf("(SELECT %s FROM %s AS q)", columns, rows) : rows;
}
