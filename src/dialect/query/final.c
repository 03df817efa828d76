/*
 * final.c
 *    FINAL.
 *
 * It is matview_ch.final(), except that, unlike a merge, it does combine the
 * rows that PARTITION BY keeps apart.  A Collapsing table is a plain one, whose
 * rows cancel only here and in OPTIMIZE.
 */
#include "postgres.h"

#include "utils/builtins.h"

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
latest_rows_sql(const ChTable *table, const ChMerging *merging, const char *keys)
{
	char *sql = psprintf("(SELECT DISTINCT ON (%s) * FROM %s ORDER BY %s, %s%s_mv_order DESC)",
						 keys, ch_table_sql(table), keys,
						 merging->version ? quote_identifier(merging->version) : "",
						 merging->version ? " DESC NULLS LAST, " : "");

	if (!merging->is_deleted)
		return sql;
	return psprintf("(SELECT * FROM %s AS q WHERE %s::integer = 0)", sql,
					quote_identifier(merging->is_deleted));
}

static bool
is_key(List *keys, const ChColumn *column)
{
	ListCell *cell;

	foreach (cell, keys)
	{
		const ChKey *key = lfirst(cell);

		if (key->column && strcmp(key->column, column->name) == 0)
			return true;
	}
	return false;
}

static char *
combined_rows_sql(const ChTable *table, const ChMerging *merging, List *keys, const char *keys_sql)
{
	List *items = NIL;
	List *tests = NIL;
	ListCell *cell;

	foreach (cell, table->columns)
	{
		const ChColumn *column = lfirst(cell);
		const char *name = quote_identifier(column->name);
		const char *rule = column->rule;

		if (!rule)
			rule = psprintf("matview_ch.%s(%s)",
							column->type->kind == CH_STATE ? "merge_states" : "\"any\"", name);
		items = lappend(items, is_key(keys, column) ? (char *) name
													: psprintf("%s::%s AS %s", rule,
															   ch_type_sql(column->type), name));

		/* Where zeros are dropped, every rule is a sum or picks any value. */
		if (merging->drops_zero_rows && !strstr(rule, "\"any\"("))
			tests = lappend(tests, psprintf("%s <> '0'", rule));
	}
	return psprintf("(SELECT %s FROM %s GROUP BY %s%s%s)", sql_join(items, ", "),
					ch_table_sql(table), keys_sql, tests ? " HAVING " : "",
					sql_join(tests, " OR "));
}

/* Of a key's rows, the last with sign 1 and the first with -1 may stay. */
static char *
collapsing_sql(const char *table, const char *keys, const char *sign)
{
	return psprintf(
		"SELECT *, tableoid AS _mv_table, ctid AS _mv_row,"
		" row_number() OVER (PARTITION BY %2$s, %3$s ORDER BY " CH_ARRIVAL_COLUMN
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
		" FROM (SELECT *, tableoid AS _mv_table, ctid AS _mv_row,"
		" sum(%3$s) OVER (PARTITION BY %2$s ORDER BY " CH_ARRIVAL_COLUMN
		") AS _mv_balance FROM %1$s) AS q"
		" WINDOW later AS (PARTITION BY %2$s ORDER BY " CH_ARRIVAL_COLUMN " DESC)",
		table, keys, sign);
}

/* A query of all the rows of a Collapsing table, with their addresses and _mv_stays. */
char *
ch_collapsed_sql(ChScript *script, const ChTable *table, bool by_partition)
{
	const ChEngine *engine = table->engine;
	ChScope *scope = ch_table_scope(script, table, engine->spot, false);
	List *keys =
		list_concat_copy(ch_sorting_key(engine), by_partition ? ch_dividing_key(engine) : NIL);
	ListCell *cell;

	if (!engine->args)
		ch_error(engine->spot, ERRCODE_INVALID_TABLE_DEFINITION,
				 "engine %s needs a column of signs", engine->name);
	keys = list_concat(keys, list_copy_tail(engine->args, 1));
	foreach (cell, keys)
		lfirst(cell) = ch_exact(ch_expression(scope, lfirst(cell)));
	return (list_length(engine->args) == 1 ? collapsing_sql : versioned_sql)(
		ch_table_sql(table), keys ? ch_make(&ch_uint8, LEVEL_ATOM, "%L", keys)->sql : "0::bigint",
		ch_expression(scope, linitial(engine->args))->sql);
}

static char *
merged_rows_sql(const ChScope *scope, ChTable *table)
{
	const ChMerging *merging =
		table->engine && table->engine->partition_by && !scope->settings.keeps_partitions_apart
			? ch_merging(scope->script, table)
			: NULL;
	List *keys = merging ? sorting_keys(table->engine, merging->keys) : NIL;
	const char *keys_sql = keys ? ch_keys_sql(keys) : "0::bigint";

	if (ch_collapses(table))
		return psprintf(
			"(SELECT * FROM (%s) AS q WHERE _mv_stays%s)",
			ch_collapsed_sql(scope->script, table, scope->settings.keeps_partitions_apart),
			list_length(table->engine->args) == 1
				? psprintf(" AND %s = 1",
						   quote_identifier(ch_dotted_name(linitial(table->engine->args))))
				: "");
	if (!merging || keys == merging->keys)
		return psprintf("matview_ch.final(NULL::%s)", ch_table_sql(table));
	return table->engine_kind == ENGINE_REPLACING
			   ? latest_rows_sql(table, merging, keys_sql)
			   : combined_rows_sql(table, merging, keys, keys_sql);
}

static bool
is_summed(const ChColumn *column)
{
	return column->rule && ch_is_number(column->type) && strstr(column->rule, "sum(");
}

/* PostgreSQL's column is wider, and holds a sum that ClickHouse would wrap.  NULL for any other. */
static char *
checked_sum_sql(const ChColumn *column)
{
	const ChType *type = column->type;

	if (!is_summed(column) || type->kind != CH_INT || type->bits > (type->is_signed ? 8 : 32))
		return NULL;
	return psprintf("matview_ch.within(%s, " INT64_FORMAT ", " INT64_FORMAT ")::%s",
					quote_identifier(column->name), ch_int_min(type), ch_int_max(type),
					ch_type_sql(type));
}

/*
 * Which merged rows stay, where the engine cannot tell: to ClickHouse the zero of a
 * Nullable sum is NULL, and 0 is a value.  NULL if all do.
 */
char *
ch_nonzero_sql(ChScript *script, ChTable *table)
{
	List *tests = NIL;
	bool has_nullable = false;
	ListCell *cell;

	if (table->engine_kind != ENGINE_AGGREGATING || !table->engine || !table->engine->name ||
		ch_find_engine(table->engine)->kind != ENGINE_SUMMING)
		return NULL;
	ch_merging(script, table);
	foreach (cell, table->columns)
	{
		const ChColumn *column = lfirst(cell);

		if (is_summed(column) && !column->type->function)
		{
			has_nullable |= column->type->is_nullable;
			tests =
				lappend(tests, psprintf(column->type->is_nullable ? "%s IS NOT NULL" : "%s <> '0'",
										quote_identifier(column->name)));
		}
		else if (column->rule ? !strstr(column->rule, "\"any\"(") : column->type->kind == CH_STATE)
			return NULL;
	}
	return has_nullable ? sql_join(tests, " OR ") : NULL;
}

/* The table's columns, of which one fails if its sum does not fit.  NULL if none can. */
char *
ch_checked_columns_sql(ChScript *script, ChTable *table)
{
	List *items = NIL;
	bool can_fail = false;
	ListCell *cell;

	if (!ch_kind_combines(table->engine_kind) || !table->engine)
		return NULL;
	ch_merging(script, table);
	foreach (cell, table->columns)
	{
		const char *name = quote_identifier(((ChColumn *) lfirst(cell))->name);
		const char *sum = checked_sum_sql(lfirst(cell));

		can_fail |= sum != NULL;
		items = lappend(items, sum ? psprintf("%s AS %s", sum, name) : (char *) name);
	}
	return can_fail ? sql_join(items, ", ") : NULL;
}

char *
ch_final_sql(const ChScope *scope, ChTable *table)
{
	char *rows = merged_rows_sql(scope, table);
	const char *columns = ch_checked_columns_sql(scope->script, table);
	const char *nonzero = ch_nonzero_sql(scope->script, table);

	if (!columns && !nonzero)
		return rows;
	return psprintf("(SELECT %s FROM %s AS q%s%s)", columns ? columns : "*", rows,
					nonzero ? " WHERE " : "", nonzero ? nonzero : "");
}
