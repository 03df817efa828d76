/*
 * lookup.c
 *    Finds tables and views: in the catalog, or as the script has left them so far.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/foreach.h"
#include "definition/definition.h"
#include "dialect/query/lookup.h"
#include "dialect/query/storage.h"

/* The tables of ClickHouse's database "system" are our views with this before their names. */
#define SYSTEM_PREFIX "system_"

typedef struct TableKey
{
	Oid relid;
	NameData database;
	NameData name;
} TableKey;

/* One whose table has since been dropped or renamed stays until the name is used again. */
typedef struct TableEntry
{
	TableKey key;
	ChTable *table;
} TableEntry;

/* Finds a table by its OID alone, or by its names alone. */
static ChTable **
table_slot(ChScript *script, Oid relid, const char *database, const char *name)
{
	TableKey key = {relid};
	TableEntry *entry;
	bool found;

	if (!script->index)
		script->index = hash_create("matview_ch tables", 16,
									&(HASHCTL){.keysize = sizeof(TableKey),
											   .entrysize = sizeof(TableEntry),
											   .hcxt = script->context},
									HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	namestrcpy(&key.database, database);
	namestrcpy(&key.name, name);
	entry = hash_search(script->index, &key, HASH_ENTER, &found);
	if (!found)
		entry->table = NULL;
	return &entry->table;
}

/* PostgreSQL would cut it short, and two names could become one. */
void
ch_check_name(const char *name, ChSpot spot)
{
	if (strlen(name) >= NAMEDATALEN)
		ch_report(spot, ERRCODE_NAME_TOO_LONG,
				  strchr(name, '(') ? "Name the result column with AS." : NULL,
				  "name \"%s\" is longer than %d bytes", name, NAMEDATALEN - 1);
}

void
ch_name_table(ChScript *script, ChTable *table, const char *database, const char *name)
{
	table->database = database;
	table->name = name;
	*table_slot(script, InvalidOid, database, name) = table;
}

static bool
has_name(const ChTable *table, const char *database, const char *name)
{
	return table && !table->is_dropped && strcmp(table->name, name) == 0 &&
		   strcmp(table->database, database) == 0;
}

/* The first schema of the search_path that can take a table. */
const char *
ch_current_database(ChScript *script, ChSpot spot)
{
	if (script->database)
		return script->database;
	foreach_oid (schema, fetch_search_path(false))
	{
		char *name = get_namespace_name(schema);

		if (name && schema != PG_CATALOG_NAMESPACE && strcmp(name, EXTENSION_SCHEMA) != 0)
			return name;
	}
	ch_report(spot, ERRCODE_UNDEFINED_SCHEMA, "Choose one with USE.",
			  "there is no current database");
}

/* ClickHouse's "default" is PostgreSQL's "public". */
const char *
ch_database_of(ChScript *script, const ChName *name)
{
	if (!name->database)
		return ch_current_database(script, name->spot);
	ch_check_name(name->database, name->spot);
	return strcmp(name->database, "default") == 0 ? "public" : name->database;
}

static bool
has_string(List *strings, const char *string)
{
	foreach_ptr (char, other, strings)
		if (strcmp(other, string) == 0)
			return true;
	return false;
}

static Oid
surviving_schema(ChScript *script, const char *database)
{
	return has_string(script->dropped_databases, database) ? InvalidOid
														   : get_namespace_oid(database, true);
}

bool
ch_database_exists(ChScript *script, const char *database)
{
	return has_string(script->created_databases, database) ||
		   OidIsValid(surviving_schema(script, database));
}

static ChColumn *
load_column(Relation rel, Form_pg_attribute attribute, bool is_ours)
{
	ChColumn *column = palloc0(sizeof(ChColumn));
	const ChType *natural = ch_type_from_oid(attribute->atttypid, attribute->atttypmod);
	const ChType *declared =
		ch_read_column_comment(column, RelationGetRelid(rel), attribute->attnum);
	const ChType *type =
		declared ? ch_type_as_stored(declared, natural, attribute->atttypid) : natural;
	bool is_view = rel->rd_rel->relkind == RELKIND_VIEW;
	bool is_nullable = !attribute->attnotnull && type->kind != CH_STATE;

	if (is_view && (declared || is_ours))
		is_nullable = declared && declared->is_nullable;

	/* PostgreSQL's own times do not start in 1970. */
	if (!declared && !is_ours && ch_is_time(type) &&
		!ch_marked_comment(RelationGetRelid(rel), RelationRelationId, 0))
		type = ch_copy(&(ChType){type->kind, type->kind == CH_DATE ? 32 : 64, .scale = type->scale,
								 .is_native = true});
	column->name = pstrdup(NameStr(attribute->attname));
	column->type = ch_nullable_if(type, is_nullable);
	column->is_generated = attribute->attgenerated != '\0';
	column->is_materialized |= column->is_generated;
	column->is_collated = !is_view && attribute->attcollation == C_COLLATION_OID;
	column->is_coarse = ch_has_nanoseconds(type) && attribute->atttypid == TIMESTAMPTZOID;
	column->needs_cast = !column->is_coarse && OidIsValid(ch_type_oid(type)) &&
						 ch_type_oid(type) != attribute->atttypid;
	return column;
}

static Oid
column_type(Oid relid, const ChColumn *column)
{
	return get_atttype(relid, get_attnum(relid, column->name));
}

static void
load_definition(ChScript *script, ChTable *table)
{
	Definition *def = definition_find(table->relid);

	if (def && def->kind == KIND_STATE_TABLE)
		engine_find_kind(definition_option(def, "engine"), &table->engine_kind);
	table->refresh = def ? definition_option(def, "refresh") : NULL;
	table->is_maintained =
		def && (def->kind == KIND_LIVE || OidIsValid(definition_part(def, PART_TTL)));
	if (!def || !OidIsValid(def->target) || def->target == table->relid ||
		!(table->target = ch_table_by_oid(script, def->target)))
		return;
	table->kind = def->kind == KIND_INCREMENTAL ? CH_INCREMENTAL_VIEW : CH_REFRESHABLE_VIEW;
	foreach_node (DefElem, setting, def->settings)
	{
		if (strcmp(setting->defname, "TimeZone") == 0)
			table->zone = strVal(setting->arg);
	}
	foreach_ptr (ChColumn, column, table->columns)
	{
		ChColumn *stored = ch_find_column(table->target, column->name);

		if (!stored || column_type(table->relid, column) != column_type(def->target, column))
			continue;
		column->type = stored->type;
		column->is_coarse = stored->is_coarse;
		column->needs_cast = stored->needs_cast;
	}
}

/* The lock is not kept: a later step may need a stronger one, and each step looks names up anew. */
static ChTable *
load_table(ChScript *script, Oid relid)
{
	Relation rel = try_relation_open(relid, AccessShareLock);
	MemoryContext outer;
	ChTable *table;

	if (!rel)
		return NULL;
	check_stack_depth();
	outer = MemoryContextSwitchTo(script->context);
	table = ch_add_table(script, get_namespace_name(RelationGetNamespace(rel)),
						 pstrdup(RelationGetRelationName(rel)),
						 rel->rd_rel->relkind == RELKIND_VIEW ? CH_VIEW : CH_TABLE);
	table->relid = relid;
	table->owner = rel->rd_rel->relowner;
	table->has_arrival = get_attnum(relid, CH_ARRIVAL_COLUMN) != InvalidAttrNumber;
	*table_slot(script, relid, "", "") = table;
	for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(rel), i);

		if (!attribute->attisdropped && strncmp(NameStr(attribute->attname), "_mv_", 4) != 0)
			table->columns = lappend(
				table->columns,
				load_column(rel, attribute,
							strcmp(table->database, EXTENSION_SCHEMA) == 0 &&
								strncmp(table->name, SYSTEM_PREFIX, strlen(SYSTEM_PREFIX)) == 0));
	}
	ch_read_comments(table);
	load_definition(script, table);
	MemoryContextSwitchTo(outer);
	relation_close(rel, AccessShareLock);
	return table;
}

ChTable *
ch_table_by_oid(ChScript *script, Oid relid)
{
	ChTable *table = *table_slot(script, relid, "", "");

	return table ? table : load_table(script, relid);
}

static Oid
find_system_table(const char *name)
{
	if (strcmp(name, "merge") == 0)
		name = "merges";
	if (strcmp(name, "numbers_mt") == 0)
		name = "numbers";
	return get_relname_relid(psprintf(SYSTEM_PREFIX "%s", name),
							 get_namespace_oid(EXTENSION_SCHEMA, false));
}

/* Detached or not. */
ChTable *
ch_find_table(ChScript *script, const ChName *name)
{
	const char *database = ch_database_of(script, name);
	Oid schema;
	Oid relid;
	ChTable *table;

	ch_check_name(name->name, name->spot);
	if (strcmp(database, "system") == 0 && OidIsValid(relid = find_system_table(name->name)))
		return ch_table_by_oid(script, relid);
	table = *table_slot(script, InvalidOid, database, name->name);
	if (has_name(table, database, name->name))
		return table;

	/* If it is loaded and was not found above, the script has dropped or renamed it. */
	schema = OidIsValid(surviving_schema(script, database))
				 ? LookupExplicitNamespace(database, true)
				 : InvalidOid;
	relid = OidIsValid(schema) ? get_relname_relid(name->name, schema) : InvalidOid;
	return OidIsValid(relid) && !*table_slot(script, relid, "", "") ? load_table(script, relid)
																	: NULL;
}

ChTable *
ch_require_table(ChScript *script, const ChName *name)
{
	ChTable *table = ch_find_table(script, name);
	const char *database = ch_database_of(script, name);

	if (!table && strcmp(database, "system") == 0)
		ch_refuse(
			name->spot, psprintf("table \"system.%s\"", name->name),
			"There are system.tables, columns, databases, view_refreshes, materialized_views, merges, mutations, settings, functions, numbers and one.");
	if (!table)
		ch_report(
			name->spot, ERRCODE_UNDEFINED_TABLE,
			name->database
				? "Names are case-sensitive."
				: "Names are case-sensitive.  For a table of another database, write database.table, or USE it.",
			"table \"%s.%s\" does not exist", database, name->name);
	if (table->is_detached)
		ch_report(name->spot, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "Use ATTACH TABLE.",
				  "table \"%s.%s\" is detached", database, name->name);
	return table;
}

/* The table that holds the rows: for a materialized view, its target. */
ChTable *
ch_require_storage(ChScript *script, const ChName *name)
{
	ChTable *table = ch_require_table(script, name);

	if (ch_local_name(table))
		table = ch_require_table(script, ch_local_name(table));
	if (table->kind == CH_VIEW)
		ch_error(name->spot, ERRCODE_WRONG_OBJECT_TYPE, "\"%s\" is a view, and stores no rows",
				 name->name);
	return table->target ? table->target : table;
}

ChTable *
ch_add_table(ChScript *script, const char *database, const char *name, ChTableKind kind)
{
	ChTable *table = palloc0(sizeof(ChTable));

	ch_name_table(script, table, database, name);
	table->kind = kind;
	script->tables = lappend(script->tables, table);
	return table;
}

bool
ch_owns_target(const ChTable *view)
{
	return view->target && strcmp(view->target->database, view->database) == 0 &&
		   strcmp(view->target->name, part_name(view->name, PART_ROWS)) == 0;
}

ChColumn *
ch_column_among(List *columns, const char *name)
{
	foreach_ptr (ChColumn, column, columns)
		if (strcmp(column->name, name) == 0)
			return column;
	return NULL;
}

ChColumn *
ch_require_column(const ChTable *table, const char *name, ChSpot spot)
{
	ChColumn *column = ch_find_column(table, name);
	Definition *whole = column ? NULL : definition_of_part(table->relid);

	if (!column)
		ch_report(spot, ERRCODE_UNDEFINED_COLUMN,
				  strchr(name, '(') || strchr(name, '.') ? "Name the result column with AS." : NULL,
				  "%s \"%s\" has no column \"%s\"", whole ? "view" : "table",
				  whole ? whole->name : table->name, name);
	return column;
}

char *
ch_table_sql(const ChTable *table)
{
	return quote_qualified_identifier(table->database, table->name);
}

/* For an argument of type regclass. */
char *
ch_table_literal(const ChTable *table)
{
	return quote_literal_cstr(ch_table_sql(table));
}

/* In ClickHouse's spelling. */
char *
ch_table_text(const ChTable *table)
{
	return psprintf("%s.%s", ch_readable_name(table->database), ch_readable_name(table->name));
}

List *
ch_column_names(List *columns)
{
	List *names = NIL;

	foreach_ptr (ChColumn, column, columns)
		names = lappend(names, (char *) column->name);
	return names;
}

/* The columns' names with commas between them, each as `quote` writes it. */
char *
ch_column_list(List *columns, const char *(*quote)(const char *) )
{
	List *names = NIL;

	foreach_ptr (ChColumn, column, columns)
		names = lappend(names, (char *) quote(column->name));
	return sql_join(names, ", ");
}

ChValue *
ch_read_column(const ChColumn *column, const char *source, bool is_alone)
{
	ChValue stored = {.type = column->type,
					  .oid = column->is_coarse ? TIMESTAMPTZOID : ch_type_oid(column->type),
					  .is_collated = column->is_collated};
	ChValue *value = ch_column_of(&stored, source, column->name, is_alone);

	if (column->needs_cast)
		return ch_make(column->type, LEVEL_ATOM, "%v::%t",
					   ch_column_of(&stored, source, column->name, false), column->type);
	return value;
}

static ChField *
column_field(const ChTable *table, const ChColumn *column, ChValue *value)
{
	return ch_copy(&(ChField){column->name, value, .source = table->name,
							  .is_hidden = column->is_materialized || column->is_alias});
}

/* The table's columns, with its aliases computed from those that come before them. */
List *
ch_table_fields(ChScope *scope, const ChTable *table, const char *source, bool is_alone)
{
	ChScope *row = ch_scope_new(scope->script, scope->spot);

	row->is_definition = true;
	foreach_ptr (ChColumn, column, table->columns)
		if (!column->is_ephemeral)
			row->fields = lappend(
				row->fields, column_field(table, column, ch_read_column(column, source, is_alone)));
	foreach_ptr (const ChColumn, alias, table->aliases)
	{
		ChValue *value = ch_convert(row, ch_expression(row, alias->initial), alias->type);

		row->fields = lappend(row->fields,
							  column_field(table, alias, ch_typed(ch_exact(value), alias->type)));
	}
	return row->fields;
}

/* For an expression over the table's columns. */
ChScope *
ch_table_scope(ChScript *script, const ChTable *table, ChSpot spot, bool is_definition)
{
	ChScope *scope = ch_scope_new(script, spot);

	scope->is_definition = is_definition;
	scope->fields = ch_table_fields(scope, table, table->name, true);
	return scope;
}
