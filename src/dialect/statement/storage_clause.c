/*
 * storage_clause.c
 *    ENGINE clauses as calls of set_engine().
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "dialect/function/fn_aggregate.h"
#include "dialect/statement/translators.h"

static List *
translate_keys(ChScope *scope, List *nodes)
{
	List *keys = NIL;

	foreach_ptr (ChNode, node, nodes)
	{
		ChValue *value = ch_expression(scope, node);
		ChKey *key = palloc0(sizeof(ChKey));
		bool is_new = value->reads_row;

		key->sql = value->qualified ? value->sql : psprintf("(%s)", value->sql);
		if (value->qualified && node->kind == NODE_NAME)
			key->column = ch_dotted_name(node);
		key->is_stable = value->is_stable;
		foreach_ptr (ChKey, other, keys)
			is_new &= strcmp(other->sql, key->sql) != 0;
		if (is_new)
			keys = lappend(keys, key);
	}
	return keys;
}

static ChColumn *
column_argument(const ChTable *table, const ChNode *node)
{
	if (node->kind != NODE_NAME)
		ch_error(node->spot, ERRCODE_INVALID_TABLE_DEFINITION,
				 "engine's argument must be a column");
	return ch_require_column(table, ch_dotted_name(node), node->spot);
}

/* The columns that the keys read. */
static List *
placing_names(const ChEngine *engine)
{
	List *names = NIL;

	foreach_ptr (ChNode, part,
				 list_concat_copy(ch_sorting_key(engine), ch_key_parts(engine->partition_by)))
		names = list_concat(names, ch_names_in(part));
	return names;
}

/* The columns that SummingMergeTree((a, b)) lists; NIL for all. */
static List *
listed_columns(const ChEngine *engine)
{
	return engine->args ? ch_key_parts(linitial(engine->args)) : NIL;
}

static bool
ends_in(const char *name, size_t length, const char *ending)
{
	return length >= strlen(ending) &&
		   strncmp(name + length - strlen(ending), ending, strlen(ending)) == 0;
}

static bool
is_in_nested_map(const ChColumn *column)
{
	const char *point = strchr(column->name, '.');

	return column->type->kind == CH_ARRAY && point &&
		   ends_in(column->name, point - column->name, "Map");
}

/*
 * A Nested column whose name ends in Map is summed by key.  The keys are its first
 * array, and those whose names end in ID, Key or Type.  NULL if the others do not add up.
 */
static const char *
nested_map_rule(ChScript *script, const ChTable *table, const ChColumn *column)
{
	size_t prefix = strcspn(column->name, ".") + 1;
	List *sides[2] = {NIL, NIL};
	char *place = NULL;

	foreach_ptr (const ChColumn, part, table->columns)
	{
		size_t length = strlen(part->name);
		bool is_value = sides[0] && !ends_in(part->name, length, "ID") &&
						!ends_in(part->name, length, "Key") && !ends_in(part->name, length, "Type");

		if (part->type->kind != CH_ARRAY || strncmp(part->name, column->name, prefix) != 0)
			continue;
		if (is_value ? !ch_is_number(part->type->element) || part->type->element->is_nullable
					 : part->type->element->kind == CH_FLOAT)
			return NULL;
		if (part == column)
			place = psprintf("%d, %d", is_value, list_length(sides[is_value]));
		sides[is_value] = lappend(sides[is_value], (char *) ch_quote_name(part->name));
	}
	if (!sides[1])
		return NULL;
	return psprintf("matview_ch.sum_nested(%s, %s)", quote_identifier(column->name),
					ch_expression(ch_table_scope(script, table, ch_spot_of(""), true),
								  ch_parse_expr_text(psprintf(
									  "arrayMap((k, v) -> (k, v, %s), arrayZip(%s), arrayZip(%s))",
									  place, sql_join(sides[0], ", "), sql_join(sides[1], ", "))))
						->sql);
}

/*
 * Gives a column outside the keys its rule, so that none is summed or refused
 * by default.  Returns whether a row of zeros may still be dropped.
 */
static bool
choose_rule(ChScript *script, const ChTable *table, const ChEngine *engine, ChColumn *column)
{
	const ChType *type = column->type;
	const char *name = quote_identifier(column->name);
	bool is_listed = !engine->args || ch_has_name(listed_columns(engine), column->name);
	bool is_summing = ch_find_engine(engine)->kind == ENGINE_SUMMING;
	bool is_summed = is_listed && is_summing && ch_is_number(type);
	const char *function = type->function									  ? type->function
						   : strcmp(engine->name, "CoalescingMergeTree") == 0 ? "anyLast"
																			  : "";
	const char *ordered =
		is_listed && *function
			? ch_ordered_rule(function, name, type->kind == CH_STATE, CH_ARRIVAL_COLUMN)
			: NULL;

	if (ordered)
		column->rule = ordered;
	if (ordered || type->kind == CH_STATE)
		return false;
	if (is_listed && type->function)
	{
		column->rule = ch_simple_state_rule(type, name, column->is_coarse);
		return false;
	}
	if (is_summing && is_in_nested_map(column) &&
		(column->rule = nested_map_rule(script, table, column)))
		return false;
	column->rule = psprintf("%s(%s)",
							!is_summed				? "matview_ch.\"any\""
							: type->is_nullable		? "matview_ch.nullable_sum"
							: type->kind == CH_BOOL ? "matview_ch.bool_sum"
													: "sum",
							name);
	return true;
}

/* Of a column that a key reads: under PARTITION BY toYYYYMM(first), `first` is still the least. */
static bool
merges_within_key(const ChTable *table, const ChEngine *engine, const ChColumn *column)
{
	const char *function = column->type->function;

	if (ch_find_engine(engine)->kind != ENGINE_AGGREGATING || !function ||
		strncmp(function, "any", 3) == 0 || ch_is_key(table->merging->keys, column))
		return false;
	if (strcmp(function, "min") != 0 && strcmp(function, "max") != 0)
		ch_refuse(engine->spot,
				  psprintf("a key that reads the %s in column \"%s\"", function, column->name),
				  "A merge would change the key.  Let it read another column.");
	return true;
}

static void
choose_rules(ChScript *script, ChTable *table, const ChEngine *engine)
{
	List *placing = placing_names(engine);

	foreach_ptr (const ChNode, node, listed_columns(engine))
	{
		if (node->kind == NODE_NAME && ends_in(node->text, strlen(node->text), "Map"))
			continue;
		if (ch_has_name(placing, column_argument(table, node)->name))
			ch_error(node->spot, ERRCODE_INVALID_TABLE_DEFINITION,
					 "column \"%s\" is in the table's key, and cannot be summed",
					 ch_dotted_name(node));
	}
	foreach_ptr (ChColumn, column, table->columns)
	{
		/* Our summing engine differs from the aggregating one only in dropping zeros. */
		column->rule = NULL;
		if ((!ch_has_name(placing, column->name) || merges_within_key(table, engine, column)) &&
			!choose_rule(script, table, engine, column))
			table->engine_kind = ENGINE_AGGREGATING;
	}
}

static const char *
replacing_column(const ChTable *table, const ChEngine *engine, int position)
{
	const ChNode *node = position < list_length(engine->args) ? ch_arg(engine, position) : NULL;
	const ChColumn *column = node ? column_argument(table, node) : NULL;

	if (column && !ch_is_integer(column->type) && !(position == 0 && ch_is_time(column->type)))
		ch_error(node->spot, ERRCODE_DATATYPE_MISMATCH, "column \"%s\" must be an integer%s",
				 column->name, position == 0 ? " or a time" : "");
	return column ? column->name : NULL;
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
	return ch_is_nanotime(ttl) ? ch_sql("%a::timestamptz", ttl) : ttl->sql;
}

/* ClickHouse finds rows by their sorting key, and so should we. */
static void
emit_index(ChScope *scope, const ChTable *table, const ChEngine *engine)
{
	List *keys = translate_keys(scope, ch_sorting_key(engine));
	int count = 0;

	if (engine->primary_key)
		keys = translate_keys(scope, ch_key_parts(engine->primary_key));
	while (count < Min(list_length(keys), INDEX_MAX_KEYS) &&
		   !((ChKey *) list_nth(keys, count))->is_stable)
		count++;
	if (count > 0)
		ch_emit(scope->script, "CREATE INDEX ON %s (%s)", ch_table_sql(table),
				ch_keys_sql(list_truncate(keys, count)));
}

static List *
add_argument(List *arguments, const char *name, const char *value)
{
	return value ? lappend(arguments, psprintf("%s => %s", name, quote_literal_cstr(value)))
				 : arguments;
}

static void
number_rows(ChScript *script, ChTable *table)
{
	if (!table->has_arrival)
		ch_emit(script,
				"ALTER TABLE %s ADD COLUMN " CH_ARRIVAL_COLUMN
				" bigint GENERATED ALWAYS AS IDENTITY",
				ch_table_sql(table));
	table->has_arrival = true;
}

/* With `only_rules`, the rest of the definition stays, and so do its settings. */
void
ch_emit_set_engine(ChScript *script, ChTable *table, bool only_rules)
{
	ChMerging *merging = table->merging;
	List *arguments = list_make1(ch_table_literal(table));
	List *rules = NIL;

	foreach_ptr (ChColumn, column, table->columns)
		if (column->rule && ch_kind_combines(table->engine_kind))
			rules = lappend(rules, (char *) column->rule);
	if (strstr(sql_join(rules, ""), CH_ARRIVAL_COLUMN))
		number_rows(script, table);
	if (!only_rules)
	{
		merging->drops_zero_rows = table->engine_kind == ENGINE_SUMMING;
		arguments = lappend(arguments, quote_literal_cstr(engine_name(table->engine_kind)));
		arguments = add_argument(arguments, "order_by",
								 !ch_merges(table) ? NULL
								 : merging->keys   ? ch_keys_sql(merging->keys)
												   : "");
		arguments = add_argument(arguments, "version", merging->version);
		arguments = add_argument(arguments, "is_deleted", merging->is_deleted);
	}
	if (rules || only_rules)
		arguments = add_argument(arguments, "merge_with", sql_join(rules, ", "));
	arguments = add_argument(arguments, "ttl", only_rules ? NULL : merging->ttl);
	ch_emit(script, "SELECT matview_ch.set_engine(%s)", sql_join(arguments, ", "));
}

/* Keeps the part of the clause that the definition cannot tell. */
static void
keep_untold(ChTable *table, const ChEngine *engine)
{
	bool tells_key = ch_merges(table) && !engine->primary_key && !ch_dividing_key(engine);

	foreach_ptr (ChNode, node, ch_sorting_key(engine))
		tells_key &= node->kind == NODE_NAME;
	table->engine = ch_copy(engine);
	if (tells_key)
		table->engine->order_by = NULL;
	if (table->engine_kind == ENGINE_REPLACING)
		table->engine->args = NIL;
}

/* The kind that the clause gives a table, unless its columns say otherwise. */
EngineKind
ch_engine_kind(const ChEngine *engine)
{
	EngineKind kind = ch_find_engine(engine)->kind;

	/* With ORDER BY tuple(), ClickHouse replaces rows but does not combine them. */
	if (ch_kind_combines(kind) && (engine->order_by || engine->primary_key) &&
		!ch_sorting_key(engine))
		return ENGINE_PLAIN;
	return kind;
}

static void
emit_collapsing(ChScript *script, ChTable *table, const ChEngine *engine)
{
	const ChColumn *sign = list_length(engine->args) == ch_find_engine(engine)->max_args
							   ? column_argument(table, linitial(engine->args))
							   : NULL;

	if (!sign || sign->type->kind != CH_INT || !sign->type->is_signed || sign->type->is_nullable)
		ch_error(engine->spot, ERRCODE_INVALID_TABLE_DEFINITION,
				 "engine %s needs an Int8 column of signs%s", engine->name,
				 *engine->name == 'V' ? ", and a version" : "");
	column_argument(table, llast(engine->args));
	ch_emit(script, "ALTER TABLE %s ADD CHECK (%s IN (-1, 1))", ch_table_sql(table),
			quote_identifier(sign->name));
	number_rows(script, table);
}

void
ch_emit_engine(ChScript *script, ChTable *table, const ChEngine *engine, bool is_new)
{
	ChScope *scope = ch_table_scope(script, table, engine->spot, true);
	ChMerging *merging = ch_merging(script, table);
	bool is_sorted = strstr(engine->name, "MergeTree") != NULL;
	bool had_engine = !is_new && ch_merges(table);

	table->engine_kind = ch_engine_kind(engine);
	scope->is_sorting = !ch_merges(table) && !ch_collapses(table);
	translate_keys(scope, ch_key_parts(engine->partition_by));
	if (ch_has_final(table) && !engine->order_by && !engine->primary_key)
		ch_report(engine->spot, ERRCODE_INVALID_TABLE_DEFINITION,
				  "List the columns that identify a row.", "engine %s needs ORDER BY",
				  engine->name);
	if (engine->ttl && !is_sorted)
		ch_error(engine->ttl->spot, ERRCODE_INVALID_TABLE_DEFINITION, "engine %s takes no TTL",
				 engine->name);

	if (ch_merges(table))
		merging->keys = translate_keys(
			scope, list_concat_copy(ch_sorting_key(engine), ch_dividing_key(engine)));
	else if (is_new && (is_sorted || ch_is_join(engine)))
		emit_index(scope, table, engine);
	if (ch_kind_combines(table->engine_kind))
		choose_rules(script, table, engine);
	if (table->engine_kind == ENGINE_REPLACING)
	{
		merging->version = replacing_column(table, engine, 0);
		merging->is_deleted = replacing_column(table, engine, 1);
	}
	if (is_new && merging->is_deleted &&
		ch_find_column(table, merging->is_deleted)->type->kind == CH_INT)
		ch_emit(script, "ALTER TABLE %s ADD CHECK (%s IN (0, 1))", ch_table_sql(table),
				quote_identifier(merging->is_deleted));
	if (ch_is_join(engine))
		number_rows(script, table);
	else if (is_new && ch_collapses(table))
		emit_collapsing(script, table, engine);
	if (is_new && engine->ttl)
		merging->ttl = ttl_sql(script, table, engine->ttl);
	table->is_maintained = merging->ttl != NULL;

	if (merging->ttl || table->engine_kind != ENGINE_PLAIN || had_engine)
		ch_emit_set_engine(script, table, false);
	keep_untold(table, engine);
}

/* After `column` has come or changed its type; or, with NULL, before one is dropped. */
void
ch_emit_rules(ChScript *script, ChTable *table, ChColumn *column)
{
	const ChEngine *engine = ch_engine_clause(script, table);
	bool stops_dropping = false;

	if (!engine || !ch_kind_combines(table->engine_kind))
		return;
	foreach_ptr (ChColumn, other, table->columns)
	{
		/* The rule of each array of a map reads them all. */
		if (other == column || (other->rule && is_in_nested_map(other)))
			stops_dropping |=
				!choose_rule(script, table, engine, other) && table->engine_kind == ENGINE_SUMMING;
	}
	if (stops_dropping)
		table->engine_kind = ENGINE_AGGREGATING;
	ch_emit_set_engine(script, table, !stops_dropping);
}

void
ch_modify_ttl(ChScript *script, const ChStatement *statement)
{
	ChTable *table = ch_require_storage(script, statement->name);
	const char *ttl = statement->expr ? ttl_sql(script, table, statement->expr) : NULL;

	ch_merging(script, table)->ttl = ttl;
	table->is_maintained = ttl != NULL;
	ch_emit(script, "SELECT matview_ch.set_engine(%s, ttl => %s)", ch_table_literal(table),
			quote_literal_cstr(ttl ? ttl : ""));
	if (table->engine)
	{
		table->engine->ttl = statement->expr;
		ch_comment_on_table(script, table);
	}
}

void
ch_modify_order_by(ChScript *script, const ChStatement *statement)
{
	ChTable *table = ch_require_storage(script, statement->name);
	ChEngine *engine = ch_engine_clause(script, table);
	List *names = ch_names_in(statement->expr);

	if (!engine)
		ch_refuse(statement->spot, "MODIFY ORDER BY on a table that has no ENGINE clause",
				  "Use matview_ch.set_engine().");

	/* A shorter key would blend rows. */
	foreach_ptr (ChNode, name, engine->order_by ? ch_names_in(engine->order_by) : NIL)
		if (!ch_has_name(names, ch_dotted_name(name)))
			ch_refuse(statement->expr->spot, "taking a column out of ORDER BY", NULL);
	engine->order_by = statement->expr;
	engine->ttl = table->engine->ttl;
	ch_emit_engine(script, table, engine, false);
	ch_comment_on_table(script, table);
}
