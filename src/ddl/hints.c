/*
 * hints.c
 *    Pointing the way out of commands that core would refuse without one.
 *
 * Nothing is refused here that core would allow.  So no lock is needed: what we
 * miss, core catches.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "utils/lsyscache.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "ddl/hints.h"
#include "definition/definition.h"
#include "definition/dependents.h"

/* One that create_view() made, and not one of core's materialized views or a state table. */
static Definition *
our_view(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_VIEW ? definition_find(relid) : NULL;
}

static void
refuse_statement(const char *statement, const char *otherwise)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("%s works on views of matview_ch only where it is preloaded", statement),
			errhint("Add matview_ch to shared_preload_libraries, or use %s.", otherwise));
}

static bool
has_our_option(List *options)
{
	foreach_ptr (DefElem, option, options)
		if (advice_is_our_option(option))
			return true;
	return false;
}

bool
advice_is_our_option(const DefElem *option)
{
	return option->defnamespace != NULL && strcmp(option->defnamespace, EXTENSION_NAME) == 0;
}

/* A preloaded library has dealt with these before they come here. */
void
advice_refuse_doomed(Node *statement)
{
	if (IsA(statement, IndexStmt) &&
		our_view(definition_owned_relation(((IndexStmt *) statement)->relation)))
		refuse_statement("CREATE INDEX", "matview_ch.create_index()");
	if (IsA(statement, RefreshMatViewStmt) &&
		our_view(definition_owned_relation(((RefreshMatViewStmt *) statement)->relation)))
		refuse_statement("REFRESH MATERIALIZED VIEW", "matview_ch.refresh_view()");
	if (IsA(statement, CreateTableAsStmt) &&
		((CreateTableAsStmt *) statement)->objtype == OBJECT_MATVIEW &&
		has_our_option(((CreateTableAsStmt *) statement)->into->options))
		refuse_statement("CREATE MATERIALIZED VIEW", "matview_ch.create_view()");
	foreach_node (AlterTableCmd, cmd,
				  IsA(statement, AlterTableStmt) &&
						  ((AlterTableStmt *) statement)->objtype == OBJECT_MATVIEW
					  ? ((AlterTableStmt *) statement)->cmds
					  : NIL)
		if (cmd->subtype == AT_SetRelOptions && has_our_option((List *) cmd->def))
			refuse_statement("ALTER MATERIALIZED VIEW", "matview_ch.alter_view()");
}
