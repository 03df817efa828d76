/*
 * spelling.c
 *    Keeps the dialect's comments from outliving what they spell.
 *
 * The dialect's own steps come through here too, and then write their comment anew.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/trigger.h"
#include "utils/builtins.h"

#include "base/foreach.h"
#include "dialect/statement/spelling.h"
#include "dialect/statement/translators.h"

static int
compare_places(const ListCell *a, const ListCell *b)
{
	return ((ChNode *) lfirst(a))->spot.start - ((ChNode *) lfirst(b))->spot.start;
}

/* Returns whether the expression names the column. */
static bool
rename_in(ChNode **node, const char *old_name, const char *new_name)
{
	List *names = *node ? ch_names_in(*node) : NIL;
	StringInfoData text;
	ChSpot rest;

	if (!names || !ch_has_name(names, old_name))
		return false;
	list_sort(names, compare_places);
	initStringInfo(&text);
	rest = (*node)->spot;
	foreach_ptr (const ChNode, name, names)
	{
		/* BETWEEN lists its subject twice. */
		if (!ch_is_name_in(name, old_name) || name->spot.start < rest.start)
			continue;
		appendBinaryStringInfo(&text, rest.script + rest.start, name->spot.start - rest.start);
		appendStringInfoString(&text, ch_readable_name(new_name));
		for (int i = 1; strcmp(ch_dotted_name(name), old_name) != 0 && i < list_length(name->path);
			 i++)
			appendStringInfo(&text, ".%s", ch_readable_name(list_nth(name->path, i)));
		rest.start = name->spot.end;
	}
	*node = ch_parse_expr_text(psprintf("%s%s", text.data, ch_spot_text(rest)));
	return true;
}

/* The column has its new name already. */
void
ch_respell_column(ChScript *script, ChTable *table, const char *old_name, const char *new_name)
{
	ChEngine *engine = table->engine;
	ListCell *cell;

	foreach_ptr (ChColumn, column, table->columns)
		if (rename_in(&column->initial, old_name, new_name))
			ch_comment_on_columns(script, table, list_make1(column), true);
	foreach_ptr (ChColumn, column, table->aliases)
		rename_in(&column->initial, old_name, new_name);
	if (engine)
	{
		rename_in(&engine->partition_by, old_name, new_name);
		rename_in(&engine->primary_key, old_name, new_name);
		rename_in(&engine->order_by, old_name, new_name);
		rename_in(&engine->ttl, old_name, new_name);
		foreach (cell, engine->args)
			rename_in((ChNode **) &lfirst(cell), old_name, new_name);
	}
	foreach (cell, table->column_order)
	{
		if (strcmp(lfirst(cell), old_name) == 0)
			lfirst(cell) = (char *) new_name;
	}
	if (engine || table->column_order || table->aliases)
		ch_comment_on_table(script, table);
}

/* NULL, and soon, for a relation that has none of our comments. */
static ChTable *
find_table(ChScript *script, Oid relid)
{
	*script = (ChScript){.is_running = true, .context = CurrentMemoryContext};
	return OidIsValid(relid) && ch_has_comment(relid) ? ch_table_by_oid(script, relid) : NULL;
}

static void
run_steps(const ChScript *script)
{
	foreach_ptr (ChStep, step, script->steps)
		sql_run("%s", step->sql);
}

static void
forget_query(ChScript *script, ChTable *view)
{
	view->query = view->detached_sql = NULL;
	ch_comment_on_table(script, view);
}

static ChTable *
named_table(ChScript *script, const RangeVar *name)
{
	return find_table(script, RangeVarGetRelid(name, NoLock, true));
}

static void
forget_defaults(ChScript *script, const AlterTableStmt *statement)
{
	ChTable *table = NULL;

	foreach_node (AlterTableCmd, command, statement->cmds)
	{
		ChColumn *column;

		if (command->subtype != AT_ColumnDefault && command->subtype != AT_DropExpression &&
			!compat_sets_expression(command))
			continue;
		table = table ? table : named_table(script, statement->relation);
		if (table && (column = ch_find_column(table, command->name)) && column->initial)
		{
			column->initial = NULL;
			ch_comment_on_columns(script, table, list_make1(column), true);
		}
	}
}

void
ch_follow_ddl(Node *statement)
{
	RenameStmt *rename = (RenameStmt *) statement;
	ViewStmt *view = (ViewStmt *) statement;
	ChScript script = {0};
	ChTable *table;

	if (IsA(statement, RenameStmt) && rename->renameType == OBJECT_COLUMN &&
		(table = named_table(&script, rename->relation)))
	{
		ch_respell_column(&script, table, rename->subname, rename->newname);
		if (OidIsValid(get_trigger_oid(table->relid, ch_trigger_name(rename->subname), true)))
			ch_emit(&script, "ALTER TRIGGER %s ON %s RENAME TO %s",
					quote_identifier(ch_trigger_name(rename->subname)), ch_table_sql(table),
					quote_identifier(ch_trigger_name(rename->newname)));
	}
	else if (IsA(statement, AlterTableStmt))
		forget_defaults(&script, (AlterTableStmt *) statement);
	else if (IsA(statement, ViewStmt) && view->replace &&
			 (table = named_table(&script, view->view)) && table->kind == CH_VIEW)
		forget_query(&script, table);
	run_steps(&script);
}

void
ch_follow_set_engine(Oid relid, const EngineRequest *request)
{
	ChScript script;
	ChTable *table = find_table(&script, relid);
	ChEngine *engine = table ? table->engine : NULL;

	if (!engine)
		return;
	if (request->engine || request->order_by)
		engine->order_by = engine->primary_key = NULL;
	if (request->engine || request->ttl)
		engine->ttl = NULL;

	/* No clause can spell merge_with. */
	if (request->engine || request->merge_with)
	{
		engine->name = request->merge_with ? NULL : ch_engine_name(table->engine_kind);
		engine->args = NIL;
	}
	ch_comment_on_table(&script, table);
	run_steps(&script);
}

void
ch_follow_new_query(Oid relid)
{
	ChScript script;
	ChTable *view;

	definition_check_ownership(relid);
	if ((view = find_table(&script, relid)) && view->kind != CH_TABLE)
		forget_query(&script, view);
	run_steps(&script);
}
