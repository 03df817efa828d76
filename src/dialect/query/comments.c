/*
 * comments.c
 *    The comments that keep what neither PostgreSQL's catalog nor a definition can tell.
 *
 *    column:  matview_ch: type [DEFAULT | MATERIALIZED | EPHEMERAL expression]
 *    table:   matview_ch: [DETACHED] [COLUMNS (names)] [ALIASES (columns)] [engine]
 *    view:    matview_ch: [DETACHED ['sql']] [TO name] [SETTINGS ...] [engine] [AS query]
 *
 * That is a column's exact type, the order of columns, PARTITION BY, and how
 * ClickHouse spells expressions, since no tree of PostgreSQL's leads back to
 * that.  Comments follow their objects and are dumped.  Plain SQL can change
 * what they spell, so statement/spelling.c then corrects or removes them.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_description.h"
#include "commands/comment.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "dialect/function/fn_aggregate.h"
#include "dialect/query/lookup.h"
#include "dialect/query/query_settings.h"

#define MARK "matview_ch: "

/* Without the mark; NULL if the comment is not ours. */
const char *
ch_marked_comment(Oid object, Oid catalog, int attnum)
{
	const char *comment = GetComment(object, catalog, attnum);

	return comment && strncmp(comment, MARK, strlen(MARK)) == 0 ? comment + strlen(MARK) : NULL;
}

static const char *
read_comment(Oid relid, int attnum)
{
	return ch_marked_comment(relid, RelationRelationId, attnum);
}

bool
ch_has_comment(Oid relid)
{
	return read_comment(relid, 0) != NULL;
}

/*
 * The relations whose comments have this word anywhere in them, or a pattern that might
 * match it.  pg_depend cannot tell, since a view may await a table that is not there.
 */
List *
ch_relations_mentioning(const char *word)
{
	Relation rel = table_open(DescriptionRelationId, AccessShareLock);
	ScanKeyData keys[3];
	SysScanDesc scan;
	List *relids = NIL;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], Anum_pg_description_objoid, BTGreaterEqualStrategyNumber, F_OIDGE,
				ObjectIdGetDatum(FirstNormalObjectId));
	ScanKeyInit(&keys[1], Anum_pg_description_classoid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(RelationRelationId));
	ScanKeyInit(&keys[2], Anum_pg_description_objsubid, BTEqualStrategyNumber, F_INT4EQ,
				Int32GetDatum(0));
	scan = systable_beginscan(rel, DescriptionObjIndexId, true, NULL, lengthof(keys), keys);
	while ((tuple = systable_getnext(scan)))
	{
		char *comment = TextDatumGetCString(heap_getattr(tuple, Anum_pg_description_description,
														 RelationGetDescr(rel), &(bool){false}));

		if (strstr(comment, MARK) == comment &&
			(strstr(comment, word) || strstr(comment, "merge(")))
			relids = lappend_oid(relids, ((Form_pg_description) GETSTRUCT(tuple))->objoid);
	}
	systable_endscan(scan);
	table_close(rel, AccessShareLock);
	return relids;
}

static void
report_comment(void *relid)
{
	errcontext("a comment in which relation \"%s\" keeps its ClickHouse definition",
			   get_rel_name(*(Oid *) relid));
}

/* Returns the declared type, or NULL. */
const ChType *
ch_read_column_comment(ChColumn *column, Oid relid, int attnum)
{
	ErrorContextCallback context = {error_context_stack, report_comment, &relid};
	const char *text = read_comment(relid, attnum);
	const ChColumnDef *definition;
	const ChType *type;

	if (!text)
		return NULL;
	error_context_stack = &context;
	definition = ch_parse_column_text(text);
	type = definition->type ? ch_declared_type(definition->type) : NULL;
	error_context_stack = context.previous;

	column->initial = definition->initial;
	column->is_materialized = definition->is_materialized;
	column->is_ephemeral = definition->is_ephemeral;
	return type;
}

/* Columns that the order does not name come last. */
static void
reorder_columns(ChTable *table, List *order)
{
	List *columns = NIL;

	foreach_ptr (ChColumnDef, definition, order)
	{
		ChColumn *column = ch_find_column(table, definition->name);

		table->column_order = lappend(table->column_order, (char *) definition->name);
		if (column)
			columns = list_append_unique_ptr(columns, column);
	}
	table->columns = list_concat_unique_ptr(columns, table->columns);
}

void
ch_read_comments(ChTable *table)
{
	ErrorContextCallback context = {error_context_stack, report_comment, &table->relid};
	const char *text = read_comment(table->relid, 0);
	const ChFacts *facts;

	if (!text)
		return;
	error_context_stack = &context;
	facts = ch_parse_facts_text(text);
	foreach_ptr (const ChColumnDef, definition, facts->aliases)
	{
		if (!definition->type || !definition->initial)
			ch_error(definition->spot, ERRCODE_SYNTAX_ERROR,
					 "alias needs a type and an expression");
		table->aliases =
			lappend(table->aliases,
					ch_copy(&(ChColumn){definition->name, ch_declared_type(definition->type),
										definition->initial, .is_alias = true}));
	}
	error_context_stack = context.previous;

	table->is_detached = facts->is_detached;
	table->detached_sql = facts->detached_sql;
	table->engine = facts->engine;
	table->query = facts->query;
	table->awaited = facts->awaited;
	foreach_ptr (const ChSetting, setting, facts->settings)
	{
		if (strcmp(setting->name, "session_timezone") == 0)
			table->zone = setting->value;
		else
			ch_apply_setting(&table->settings, setting);
	}
	if (facts->column_order)
		reorder_columns(table, facts->column_order);
}

static List *
add_clause(List *clauses, const char *keyword, const ChNode *node)
{
	return node ? lappend(clauses, psprintf("%s %s", keyword, ch_spot_text(node->spot))) : clauses;
}

/* What follows ENGINE =, or just the clauses if it has no name. */
char *
ch_engine_text(const ChEngine *engine, const char *separator)
{
	List *args = NIL;
	List *clauses = NIL;

	foreach_ptr (ChNode, node, engine->args)
		args = lappend(args, ch_spot_text(node->spot));
	if (engine->name)
		clauses = list_make1(args ? psprintf("%s(%s)", engine->name, sql_join(args, ", "))
								  : (char *) engine->name);
	if (ch_is_join(engine))
		return psprintf(engine->takes_last_row || engine->uses_nulls
							? "%s%sSETTINGS join_any_take_last_row = %d, join_use_nulls = %d"
							: "%s",
						(char *) linitial(clauses), separator, engine->takes_last_row,
						engine->uses_nulls);
	clauses = add_clause(clauses, "PARTITION BY", engine->partition_by);
	clauses = add_clause(clauses, "PRIMARY KEY", engine->primary_key);
	clauses = add_clause(clauses, "ORDER BY", engine->order_by);
	return sql_join(add_clause(clauses, "TTL", engine->ttl), separator);
}

/* Empty if the column has none. */
const char *
ch_initial_keyword(const ChColumn *column)
{
	if (column->is_ephemeral)
		return "EPHEMERAL";
	return !column->initial			 ? ""
		   : column->is_alias		 ? "ALIAS"
		   : column->is_materialized ? "MATERIALIZED"
									 : "DEFAULT";
}

char *
ch_column_text(const ChColumn *column)
{
	List *words = list_make1(ch_type_text(column->type));

	if (*ch_initial_keyword(column))
		words = lappend(words, (char *) ch_initial_keyword(column));
	if (column->initial)
		words = lappend(words, ch_spot_text(column->initial->spot));
	return sql_join(words, " ");
}

char *
ch_marked_literal(const char *text)
{
	return *text ? quote_literal_cstr(psprintf(MARK "%s", text)) : "NULL";
}

void
ch_comment_on_table(ChScript *script, const ChTable *table)
{
	List *facts = table->is_detached ? list_make1("DETACHED") : NIL;
	List *names = NIL;
	List *aliases = NIL;
	List *settings = NIL;

	foreach_ptr (char, name, table->column_order)
		names = lappend(names, (char *) ch_quote_name(name));
	if (table->detached_sql)
		facts = lappend(facts, ch_quote_string(table->detached_sql));
	if (names)
		facts = lappend(facts, psprintf("COLUMNS (%s)", sql_join(names, ", ")));
	foreach_ptr (ChColumn, column, table->aliases)
		aliases = lappend(aliases,
						  psprintf("%s %s", ch_quote_name(column->name), ch_column_text(column)));
	if (aliases)
		facts = lappend(facts, psprintf("ALIASES (%s)", sql_join(aliases, ", ")));
	if (table->query && table->awaited)
		facts = lappend(facts, psprintf("TO %s.%s", ch_quote_name(table->awaited->database),
										ch_quote_name(table->awaited->name)));

	/* A materialized view's zone is in its definition. */
	if (table->query && table->zone && !table->target)
		settings = list_make1(psprintf("session_timezone = %s", ch_quote_string(table->zone)));
	if (table->query)
		settings = list_concat(settings, ch_settings_texts(table->settings));
	if (settings)
		facts = lappend(facts, psprintf("SETTINGS %s", sql_join(settings, ", ")));
	if (table->engine)
		facts = lappend(facts, psprintf("%s%s", table->engine->name ? "ENGINE = " : "",
										ch_engine_text(table->engine, " ")));
	if (table->query)
		facts = lappend(facts, psprintf("AS %s", table->query));
	ch_emit(script, "COMMENT ON %s %s IS %s", table->kind == CH_TABLE ? "TABLE" : "VIEW",
			ch_table_sql(table), ch_marked_literal(sql_join(facts, " ")));
}

/* Is it what the column would be taken for without a comment? */
static bool
is_evident(const ChTable *table, const ChColumn *column)
{
	const ChType *type = ch_nullable_if(column->type, false);
	Oid oid = ch_type_oid(type);

	if (type->kind == CH_FOREIGN || (type->kind == CH_STATE && !type->function))
		return !type->is_json;
	return table->kind == CH_TABLE && !*ch_initial_keyword(column) && OidIsValid(oid) &&
		   strcmp(ch_column_type_sql(type), ch_type_sql(type)) == 0 &&
		   strcmp(ch_type_text(type), ch_type_text(ch_type_from_oid(oid, -1))) == 0;
}

/* With `replaces`, it also removes a comment that is no longer needed. */
void
ch_comment_on_columns(ChScript *script, const ChTable *table, List *columns, bool replaces)
{
	foreach_ptr (ChColumn, column, columns)
	{
		const char *text = is_evident(table, column) ? "" : ch_column_text(column);

		if (*text || replaces)
			ch_emit(script, "COMMENT ON COLUMN %s.%s IS %s", ch_table_sql(table),
					quote_identifier(column->name), ch_marked_literal(text));
	}
}
