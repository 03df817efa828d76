/*
 * names.c
 *    Databases, USE and SET, DROP and RENAME.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/varlena.h"

#include "definition/history.h"
#include "definition/part.h"
#include "dialect/query/query_settings.h"
#include "dialect/statement/translators.h"
#include "dialect/type/zone.h"

static void
require_database(ChScript *script, const char *database, ChSpot spot)
{
	if (!ch_database_exists(script, database))
		ch_error(spot, ERRCODE_UNDEFINED_SCHEMA, "database \"%s\" does not exist", database);
}

static const char *
named_database(ChScript *script, const ChName *name)
{
	if (name->database)
		ch_error(name->spot, ERRCODE_SYNTAX_ERROR, "name of a database cannot be qualified");
	return ch_database_of(script, &(ChName){name->spot, name->name});
}

void
ch_create_database(ChScript *script, const ChStatement *statement)
{
	const char *database = named_database(script, statement->name);

	if (!ch_database_exists(script, database))
	{
		ch_emit(script, "CREATE SCHEMA %s%s", statement->is_optional ? "IF NOT EXISTS " : "",
				quote_identifier(database));
		script->created_databases = lappend(script->created_databases, (char *) database);
	}
	else if (!statement->is_optional)
		ch_error(statement->name->spot, ERRCODE_DUPLICATE_SCHEMA, "database \"%s\" already exists",
				 database);
}

void
ch_drop_database(ChScript *script, const ChStatement *statement)
{
	const char *database = named_database(script, statement->name);
	ListCell *cell;

	if (statement->is_optional && !ch_database_exists(script, database))
		return;
	require_database(script, database, statement->name->spot);
	ch_emit(script, "DROP SCHEMA %s CASCADE", quote_identifier(database));

	script->dropped_databases = lappend(script->dropped_databases, (char *) database);
	foreach (cell, script->created_databases)
	{
		if (strcmp(lfirst(cell), database) == 0)
			script->created_databases = foreach_delete_current(script->created_databases, cell);
	}
	foreach_ptr (ChTable, table, script->tables)
		table->is_dropped |= strcmp(table->database, database) == 0;
}

/* The rest of the search_path stays, for the session's own SQL. */
void
ch_use(ChScript *script, const ChStatement *statement)
{
	const char *database = named_database(script, statement->name);
	List *path = list_make1((char *) quote_identifier(database));
	List *names;

	require_database(script, database, statement->name->spot);
	SplitIdentifierString(pstrdup(namespace_search_path), ',', &names);
	foreach_ptr (char, name, names)
		if (*name && strcmp(name, database) != 0)
			path = lappend(path, (char *) quote_identifier(name));
	ch_emit(script, "SET search_path = %s", sql_join(path, ", "));
	script->database = database;
}

static void
set_zone(ChScript *script, const ChSetting *setting)
{
	const char *zone = *setting->value && pg_strcasecmp(setting->value, "DEFAULT") != 0
						   ? ch_check_zone(setting->value, setting->spot)
						   : NULL;

	ch_emit(script, "SET TimeZone = %s", zone ? quote_literal_cstr(zone) : "DEFAULT");

	/* The statements that follow are translated in it.  ch_translate_script() undoes this. */
	if (!script->is_running)
		set_config_option("TimeZone", zone, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
						  false);
}

void
ch_set(ChScript *script, const ChStatement *statement)
{
	foreach_ptr (ChSetting, setting, statement->settings)
	{
		if (strcmp(setting->name, "session_timezone") == 0)
			set_zone(script, setting);
		else if (ch_apply_setting(&script->settings, setting))
			ch_emit(script, "SET matview_ch.%s = %s", setting->name,
					strcmp(ch_setting_value(setting), "1") == 0 ? "on" : "off");
	}
}

static void
drop_table(ChScript *script, ChTable *table, ChChange change)
{
	ch_release_views(script, table, change, NULL);
	if (ch_is_searched(table))
		ch_emit(script, "DROP FUNCTION %s", ch_dictionary_function_sql(table));
	ch_emit(script, "DROP %s %s", table->kind == CH_TABLE ? "TABLE" : "VIEW", ch_table_sql(table));
	table->is_dropped = true;
	if (ch_owns_target(table))
	{
		table = table->target;
		table->is_dropped = true;
	}
	if (table->kind == CH_TABLE)
		ch_drop_enums(script, table->database, table->columns);
}

static void
require_free_name(ChScript *script, const ChName *name)
{
	require_database(script, ch_database_of(script, name), name->spot);
	if (ch_find_table(script, name))
		ch_error(name->spot, ERRCODE_DUPLICATE_TABLE, "table \"%s.%s\" already exists",
				 ch_database_of(script, name), name->name);
}

/* Before CREATE: drops what OR REPLACE replaces, and insists that the name is then free. */
void
ch_make_way(ChScript *script, const ChStatement *statement)
{
	ChTable *existing = ch_find_table(script, statement->name);
	Definition *def =
		existing && OidIsValid(existing->relid) ? definition_find(existing->relid) : NULL;

	if (def && statement->or_replace && def->kind == KIND_LIVE && history_is_only_copy(def))
		ch_report(statement->name->spot, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
				  "Change its query with matview_ch.alter_view(), or drop it first.",
				  "cannot replace live view \"%s\", which holds history", def->name);
	if (existing && statement->or_replace)
		drop_table(script, existing, CH_REPLACES_TABLE);
	require_free_name(script, statement->name);
}

void
ch_drop(ChScript *script, const ChStatement *statement)
{
	ChTable *table = ch_find_table(script, statement->name);

	if (!table && statement->is_optional)
		return;
	table = table ? table : ch_require_table(script, statement->name);
	if (statement->word && table->kind == CH_TABLE)
		ch_report(statement->name->spot, ERRCODE_WRONG_OBJECT_TYPE, "Use DROP TABLE.",
				  "\"%s\" is not a view", table->name);
	drop_table(script, table, CH_DROPS_TABLE);
	ch_rebind_patterns(script);
}

static void
move_table(ChScript *script, ChTable *table, const char *database, const char *name)
{
	ChTable *inner = ch_owns_target(table) ? table->target : NULL;
	const char *noun = table->kind == CH_TABLE ? "TABLE" : "VIEW";
	bool moves = strcmp(database, table->database) != 0;

	ch_await_name(script, table);
	if (moves && ch_is_searched(table))
		ch_emit(script, "ALTER FUNCTION %s SET SCHEMA %s", ch_dictionary_function_sql(table),
				quote_identifier(database));

	/* That takes two steps, and either name may be in use in the other schema. */
	if (moves && strcmp(name, table->name) != 0)
	{
		ch_emit(script, "ALTER %s %s RENAME TO matview_ch_moving", noun, ch_table_sql(table));
		table->name = "matview_ch_moving";
	}
	if (moves)
		ch_emit(script, "ALTER %s %s SET SCHEMA %s", noun, ch_table_sql(table),
				quote_identifier(database));
	table->database = database;
	if (strcmp(name, table->name) != 0)
		ch_emit(script, "ALTER %s %s RENAME TO %s", noun, ch_table_sql(table),
				quote_identifier(name));
	ch_name_table(script, table, database, name);
	if (inner)
		ch_name_table(script, inner, database, part_name(name, PART_ROWS));
}

void
ch_rename(ChScript *script, const ChStatement *statement)
{
	ChTable *table;

	if (statement->is_optional && !ch_find_table(script, statement->name))
		return;
	table = ch_require_table(script, statement->name);
	require_free_name(script, statement->other);
	move_table(script, table, ch_database_of(script, statement->other), statement->other->name);
	ch_rebind_views(script, table);
}

void
ch_exchange(ChScript *script, const ChStatement *statement)
{
	ChTable *a = ch_require_table(script, statement->name);
	ChTable *b = ch_require_table(script, statement->other);
	ChTable old_a = *a;
	ChTable old_b = *b;

	if (a == b)
		return;
	move_table(script, a, a->database, "matview_ch_exchanging");
	move_table(script, b, old_a.database, old_a.name);
	move_table(script, a, old_b.database, old_b.name);
	ch_rebind_views(script, a);
	ch_rebind_views(script, b);
}
