/*
 * show_create.c
 *    SHOW CREATE, SHOW TABLES, DESCRIBE and the text in system.tables.
 *
 * Expressions and queries are shown as they were written.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/builtins.h"

#include "dialect/statement/translators.h"

static int
compare_places(const ListCell *a, const ListCell *b)
{
	return ((ChName *) lfirst(a))->spot.start - ((ChName *) lfirst(b))->spot.start;
}

/* The text of the statement's query, which has been translated, with a database for each table. */
char *
ch_qualified_query_text(const ChStatement *statement)
{
	ChSpot rest = statement->query->spot;
	StringInfoData text;

	initStringInfo(&text);
	list_sort(statement->tables, compare_places);
	foreach_ptr (ChName, name, statement->tables)
	{
		if (!name->spelling || name->spot.start < rest.start || name->spot.end > rest.end)
			continue;
		appendBinaryStringInfo(&text, rest.script + rest.start, name->spot.start - rest.start);
		appendStringInfoString(&text, name->spelling);
		rest.start = name->spot.end;
	}
	appendStringInfoString(&text, ch_spot_text(rest));
	return text.data;
}

static const char *
engine_word(const ChTable *table, const ChEngine *engine)
{
	if (table->target || table->refresh || (table->kind == CH_VIEW && table->is_maintained))
		return "MaterializedView";
	if (table->kind == CH_VIEW && !engine)
		return "View";
	if (engine)
		return engine->name;
	return table->engine_kind == ENGINE_PLAIN ? "PostgreSQL" : ch_engine_name(table->engine_kind);
}

static ChTable *
described_table(ChScript *script, ChTable *table)
{
	const ChName *name = ch_local_name(table);
	const ChTable *local = name ? ch_find_table(script, name) : NULL;

	return local && !local->is_detached ? ch_stands_for(script, table) : table;
}

static List *
declared_columns(const ChTable *table)
{
	List *columns = list_concat_copy(table->columns, table->aliases);

	return ch_stands_in(table) ? list_delete_ptr(columns, ch_find_column(table, CH_TABLE_COLUMN))
							   : columns;
}

static char *
columns_text(const ChTable *table, const char *separator)
{
	List *columns = NIL;

	foreach_ptr (ChColumn, column, declared_columns(table))
		columns = lappend(columns,
						  psprintf("%s %s", ch_quote_name(column->name), ch_column_text(column)));
	if (*separator == '\n')
		return psprintf("(\n    %s\n)", sql_join(columns, ",\n    "));
	return psprintf("(%s)", sql_join(columns, ", "));
}

static char *
dictionary_text(const ChTable *table, const char *separator)
{
	const ChEngine *engine = table->engine;
	List *clauses = list_make4(
		psprintf("CREATE DICTIONARY %s", ch_table_text(table)), columns_text(table, separator),
		psprintf("PRIMARY KEY %s", ch_spot_text(engine->order_by->spot)),
		psprintf("SOURCE(CLICKHOUSE(QUERY %s))", ch_quote_string(table->query)));

	if (ch_has_ranges(table))
		clauses =
			lappend(clauses, psprintf("RANGE(MIN %s MAX %s)", ch_spot_text(ch_arg(engine, 0)->spot),
									  ch_spot_text(ch_arg(engine, 1)->spot)));
	return sql_join(lappend(clauses, ch_has_ranges(table)
										 ? "LAYOUT(COMPLEX_KEY_RANGE_HASHED()) LIFETIME(0)"
									 : ch_has_networks(table) ? "LAYOUT(IP_TRIE()) LIFETIME(0)"
															  : "LAYOUT(COMPLEX_KEY_DIRECT())"),
					separator);
}

/* NULL for what was not created in the dialect.  `separator` goes between clauses. */
static char *
create_text(ChScript *script, ChTable *table, const char *separator)
{
	ChTable *stored = table->target && ch_owns_target(table) ? table->target : table;
	const ChEngine *engine = ch_engine_clause(script, stored);
	const char *noun = table->target					   ? "MATERIALIZED VIEW"
					   : table->kind == CH_VIEW && !engine ? "VIEW"
														   : "TABLE";
	char *head = psprintf("CREATE %s %s", noun, ch_table_text(table));
	List *clauses;

	if (table->kind == CH_TABLE ? !engine : !table->query)
		return NULL;
	if (ch_is_dictionary(table))
		return dictionary_text(table, separator);
	if (table->refresh)
		head = psprintf("%s%sREFRESH %s", head, separator, table->refresh);
	if (table->target && stored == table)
		head = psprintf("%s TO %s", head, ch_table_text(table->target));
	clauses = list_make2(head, columns_text(described_table(script, stored), separator));
	if (engine)
		clauses = lappend(clauses, psprintf("ENGINE = %s", ch_engine_text(engine, separator)));
	if (table->query && !ch_stands_in(table))
		clauses = lappend(clauses, psprintf("AS %s", table->query));
	return sql_join(clauses, separator);
}

static char *
key_text(ChNode *key)
{
	List *parts = NIL;

	foreach_ptr (ChNode, node, ch_key_parts(key))
		parts = lappend(parts, ch_spot_text(node->spot));
	return sql_join(parts, ", ");
}

/* A text column of system.tables. */
const char *
ch_table_property(ChScript *script, ChTable *table, const char *property)
{
	const ChEngine *engine = ch_engine_clause(script, table);
	const char *text = NULL;

	if (strcmp(property, "engine") == 0)
		text = engine_word(table, engine);
	else if (strcmp(property, "create_table_query") == 0)
		text = create_text(script, table, " ");
	else if (strcmp(property, "as_select") == 0)
		text = table->query;
	else if (strcmp(property, "engine_full") == 0)
		text = engine ? ch_engine_text(engine, " ") : NULL;
	else if (strcmp(property, "partition_key") == 0)
		text = engine ? key_text(engine->partition_by) : NULL;
	else if (strcmp(property, "sorting_key") == 0)
		text = engine ? key_text(engine->order_by ? engine->order_by : engine->primary_key) : NULL;
	else if (strcmp(property, "primary_key") == 0)
		text =
			engine ? key_text(engine->primary_key ? engine->primary_key : engine->order_by) : NULL;
	else
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("unknown property \"%s\"", property));
	return text ? text : "";
}

void
ch_show_create(ChScript *script, const ChStatement *statement)
{
	char *text = create_text(script, ch_require_table(script, statement->name), "\n");

	if (!text)
		ch_refuse(statement->name->spot,
				  "SHOW CREATE of what was created or changed outside ClickHouse's dialect",
				  "Use matview_ch.show_create() for a view, and pg_dump for a table.");
	ch_add_result(ch_emit(script, "SELECT %s AS statement", quote_literal_cstr(text)), "statement",
				  &ch_string);
}

void
ch_show_tables(ChScript *script, const ChStatement *statement)
{
	ChName name = {statement->spot, statement->name ? statement->name->name : NULL};

	ch_add_result(
		ch_emit(
			script,
			"SELECT name FROM matview_ch.system_tables WHERE database = %s ORDER BY name COLLATE \"C\"",
			quote_literal_cstr(ch_database_of(script, &name))),
		"name", &ch_string);
}

/* For each, a list of its name, type, kind of default and default. */
List *
ch_described_columns(ChScript *script, ChTable *table)
{
	List *columns = declared_columns(described_table(script, table));
	ListCell *cell;

	foreach (cell, columns)
	{
		const ChColumn *column = lfirst(cell);

		lfirst(cell) = list_make4((char *) column->name, ch_type_text(column->type),
								  (char *) ch_initial_keyword(column),
								  column->initial ? ch_spot_text(column->initial->spot) : "");
	}
	return columns;
}

/* Comments, codecs and TTLs of columns are not kept. */
void
ch_describe(ChScript *script, const ChStatement *statement)
{
	static const char *const names[] = {"name",			 "type",
										"default_type",	 "default_expression",
										"comment",		 "codec_expression",
										"ttl_expression"};
	List *rows = statement->query
					 ? ch_query(ch_scope_new(script, statement->spot), statement->query)->fields
					 : ch_described_columns(script, ch_require_table(script, statement->name));
	ChStep *step;
	ListCell *cell;

	foreach (cell, rows)
	{
		const ChField *field = lfirst(cell);
		List *texts = statement->query ? list_make4((char *) field->name,
													ch_type_text(field->value->type), "", "")
									   : lfirst(cell);

		lfirst(cell) = ch_sql("(%q, %q, %q, %q, '', '', '')", linitial(texts), lsecond(texts),
							  lthird(texts), lfourth(texts));
	}
	step = ch_emit(script, "VALUES %s", sql_join(rows, ",\n    "));
	for (int i = 0; i < lengthof(names); i++)
		ch_add_result(step, names[i], &ch_string);
}

void
ch_exists(ChScript *script, const ChStatement *statement)
{
	const ChTable *table = ch_find_table(script, statement->name);

	ch_add_result(ch_emit(script, "SELECT %d AS result", table && !table->is_detached), "result",
				  &ch_uint8);
}
