/*
 * publish.c
 *    Making the view that users name, with its row_filter, and making it anew.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "commands/comment.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/sql.h"
#include "definition/expression.h"
#include "view/view.h"

static const Part expression_parts[] = {PART_SCOPE, PART_TTL, PART_ROW_FILTER};

/* The rule of CREATE OR REPLACE VIEW: columns may only be added, at the end. */
static bool
can_replace_in_place(Oid viewid, Query *query)
{
	Relation view = relation_open(viewid, AccessExclusiveLock);
	TupleDesc desc = RelationGetDescr(view);
	bool compatible = list_length(query->targetList) >= desc->natts;

	for (int i = 0; compatible && i < desc->natts; i++)
	{
		TargetEntry *column = list_nth(query->targetList, i);
		Form_pg_attribute attribute = TupleDescAttr(desc, i);

		compatible = !column->resjunk &&
					 strcmp(column->resname, NameStr(attribute->attname)) == 0 &&
					 exprType((Node *) column->expr) == attribute->atttypid &&
					 exprTypmod((Node *) column->expr) == attribute->atttypmod &&
					 exprCollation((Node *) column->expr) == attribute->attcollation;
	}
	relation_close(view, NoLock);
	return compatible;
}

static void
collect_command(TupleTableSlot *slot, void *commands)
{
	bool isnull;

	*(List **) commands =
		lappend(*(List **) commands, TextDatumGetCString(slot_getattr(slot, 1, &isnull)));
}

/* The commands that give a new view the old one's grants, on those of its columns that remain. */
static List *
grant_commands(const Definition *def, Query *query)
{
	List *commands = NIL;
	StringInfoData columns;
	ListCell *cell;

	initStringInfo(&columns);
	foreach (cell, query->targetList)
		if (!lfirst_node(TargetEntry, cell)->resjunk)
			appendStringInfo(&columns, ", %s",
							 quote_literal_cstr(lfirst_node(TargetEntry, cell)->resname));
	sql_run_query(
		sql_parse_select(psprintf(
			"SELECT * FROM matview_ch.grant_commands('%u', ARRAY[''%s]::pg_catalog.name[])",
			def->relid, columns.data)),
		sql_row_receiver(collect_command, &commands));
	return commands;
}

/* Default privileges must not bring back a grant that was revoked from the old view. */
static void
revoke_default_grants(const Definition *def)
{
	Acl *acl = get_user_default_acl(OBJECT_TABLE, def->owner, def->namespace);
	List *grantees = list_make1("PUBLIC");
	Oid *roles;

	if (acl == NULL)
		return;
	for (int i = aclmembers(acl, &roles) - 1; i >= 0; i--)
		if (roles[i] != def->owner)
			grantees = lappend(
				grantees, unconstify(char *, quote_identifier(GetUserNameFromId(roles[i], false))));
	sql_run("REVOKE ALL ON %s FROM %s", definition_name_sql(def), sql_join(grantees, ", "));
}

static void
recreate(Definition *def, const char *select, Query *query)
{
	List *grants = grant_commands(def, query);
	char *comment = GetComment(def->relid, RelationRelationId, 0);
	ObjectAddress view;
	ListCell *cell;

	ObjectAddressSet(view, RelationRelationId, def->relid);
	performDeletion(&view, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();

	sql_run("CREATE VIEW %s AS %s", definition_name_sql(def), select);
	def->relid = get_relname_relid(def->name, def->namespace);
	CreateComments(def->relid, RelationRelationId, 0, comment);
	revoke_default_grants(def);
	foreach (cell, grants)
		sql_run("%s", (char *) lfirst(cell));
}

/* The stored expressions read the view, so they must step aside while it is made anew. */
static void
recreate_with_expressions(Definition *def, const char *select, Query *query,
						  const ViewRequest *request)
{
	const char *given[] = {request->scope, request->ttl, request->row_filter};
	char *kept[lengthof(expression_parts)];

	for (size_t i = 0; i < lengthof(expression_parts); i++)
	{
		kept[i] = given[i] == NULL ? expression_text(def, expression_parts[i]) : NULL;
		definition_drop_part(def, expression_parts[i]);
	}
	recreate(def, select, query);
	for (size_t i = 0; i < lengthof(expression_parts); i++)
		if (kept[i] != NULL)
			expression_store(def, expression_parts[i],
							 expression_parse(def, expression_parts[i], kept[i]));
}

void
view_publish(Definition *def, const char *select, const ViewRequest *request)
{
	char *name = definition_name_sql(def);
	Query *query = sql_parse_select(select);
	char *filter;

	if (!OidIsValid(def->relid))
	{
		sql_run("CREATE VIEW %s AS %s", name, select);
		def->relid = get_relname_relid(def->name, def->namespace);
	}
	else if (can_replace_in_place(def->relid, query))
		sql_run("CREATE OR REPLACE VIEW %s AS %s", name, select);
	else
		recreate_with_expressions(def, select, query, request);

	/* The filter is an expression on the view, so it can be parsed only now. */
	if (request->row_filter != NULL)
		expression_store(def, PART_ROW_FILTER,
						 view_option_is_set(request->row_filter)
							 ? expression_parse(def, PART_ROW_FILTER, request->row_filter)
							 : NULL);
	filter = expression_text(def, PART_ROW_FILTER);
	if (filter != NULL)
		sql_run("CREATE OR REPLACE VIEW %s WITH (security_barrier) AS "
				"SELECT * FROM (%s) AS %s WHERE %s",
				name, select, quote_identifier(def->name), filter);
}
