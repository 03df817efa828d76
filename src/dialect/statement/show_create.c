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

static char *
table_text(const ChTable *table)
{
	return psprintf("%s.%s", ch_readable_name(table->database), ch_readable_name(table->name));
}

/* The text of the statement's query, which has been translated, with a database for each table. */
char *
ch_qualified_query_text(const ChStatement *statement)
{
	ChSpot rest = statement->query->spot;
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	foreach (cell, statement->tables)
	{
		ChName *name = lfirst(cell);

		if (name->database || !name->found_in || name->spot.start < rest.start ||
			name->spot.end > rest.end)
			continue;
		appendBinaryStringInfo(&text, rest.script + rest.start, name->spot.start - rest.start);
		appendStringInfo(&text, "%s.", ch_readable_name(name->found_in));
		rest.start = name->spot.start;
	}
	appendStringInfoString(&text, ch_spot_text(rest));
	return text.data;
}

static const char *
engine_word(const ChTable *table, const ChEngine *engine)
{
	if (table->target || table->refresh || (table->kind == CH_VIEW && table->is_maintained))
		return "MaterializedView";
	if (table->kind == CH_VIEW)
		return "View";
	if (engine)
		return engine->name;
	return table->engine_kind == ENGINE_PLAIN ? "PostgreSQL" : ch_engine_name(table->engine_kind);
}

static char *
columns_text(const ChTable *table, const char *separator)
{
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, list_concat_copy(table->columns, table->aliases))
		columns =
			lappend(columns, psprintf("%s %s", ch_quote_name(((ChColumn *) lfirst(cell))->name),
									  ch_column_text(lfirst(cell))));
	if (*separator == '\n')
		return psprintf("(\n    %s\n)", sql_join(columns, ",\n    "));
	return psprintf("(%s)", sql_join(columns, ", "));
}

/* NULL for what was not created in the dialect.  `separator` goes between clauses. */
static char *
create_text(ChScript *script, ChTable *table, const char *separator)
{
	ChTable *stored = table->target && ch_owns_target(table) ? table->target : table;
	const ChEngine *engine = ch_engine_clause(script, stored);
	const char *noun = table->target			? "MATERIALIZED VIEW"
					   : table->kind == CH_VIEW ? "VIEW"
												: "TABLE";
	char *head = psprintf("CREATE %s %s", noun, table_text(table));
	List *clauses;

	if (table->kind == CH_TABLE ? !engine : !table->query)
		return NULL;
	if (table->refresh)
		head = psprintf("%s%sREFRESH %s", head, separator, table->refresh);
	if (table->target && stored == table)
		head = psprintf("%s TO %s", head, table_text(table->target));
	clauses = list_make2(head, columns_text(stored, separator));
	if (engine)
		clauses = lappend(clauses, psprintf("ENGINE = %s", ch_engine_text(engine, separator)));
	if (table->query)
		clauses = lappend(clauses, psprintf("AS %s", table->query));
	return sql_join(clauses, separator);
}

static char *
key_text(ChNode *key)
{
	List *parts = NIL;
	ListCell *cell;

	foreach (cell, ch_key_parts(key))
		parts = lappend(parts, ch_spot_text(((ChNode *) lfirst(cell))->spot));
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

/* Comments, codecs and TTLs of columns are not kept. */
void
ch_describe(ChScript *script, const ChStatement *statement)
{
	const ChTable *table = ch_require_table(script, statement->name);
	static const char *const names[] = {"name",			 "type",
										"default_type",	 "default_expression",
										"comment",		 "codec_expression",
										"ttl_expression"};
	List *rows = NIL;
	ChStep *step;
	ListCell *cell;

	foreach (cell, list_concat_copy(table->columns, table->aliases))
	{
		const ChColumn *column = lfirst(cell);

		rows = lappend(rows,
					   (char *) ch_make(&ch_string, LEVEL_ATOM, "(%q, %q, %q, %q, '', '', '')",
										column->name, ch_type_text(column->type),
										ch_initial_keyword(column),
										column->initial ? ch_spot_text(column->initial->spot) : "")
						   ->sql);
	}
	step = ch_emit(script, "VALUES %s", sql_join(rows, ",\n    "));
	for (int i = 0; i < lengthof(names); i++)
		ch_add_result(step, names[i], &ch_string);
}
