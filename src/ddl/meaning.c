/*
 * meaning.c
 *    Following commands that change what a view's query gives for the same rows.
 *
 * Each view's footprint is compared before and after, so a migration that
 * replaces a function by itself costs nothing.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "nodes/parsenodes.h"
#include "nodes/primnodes.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "capture/capture.h"
#include "ddl/meaning.h"
#include "definition/definition.h"
#include "definition/dependents.h"
#include "definition/history.h"
#include "definition/job_lock.h"
#include "definition/part.h"
#include "definition/restore.h"
#include "inbox/gap.h"
#include "slice/expand.h"
#include "slice/input.h"
#include "split/footprint.h"
#include "split/stability.h"
#include "totals/snapshot.h"
#include "view/row_security.h"
#include "view/view.h"

typedef struct Meaning
{
	Oid relid;
	List *facts;
	List *tables; /* that its functions read */
} Meaning;

static bool
is_code(ObjectType type)
{
	return type == OBJECT_FUNCTION || type == OBJECT_ROUTINE || type == OBJECT_AGGREGATE ||
		   type == OBJECT_OPERATOR || type == OBJECT_TYPE || type == OBJECT_DOMAIN ||
		   type == OBJECT_CAST || type == OBJECT_SCHEMA;
}

/* Most tables' row types are used by nothing but their array types. */
static bool
is_used_as_type(RangeVar *name)
{
	Oid type = get_rel_type_id(RangeVarGetRelid(name, NoLock, true));

	return OidIsValid(type) && (dependents_count_of_type(type) > 1 ||
								dependents_count_of_type(get_array_type(type)) > 0);
}

static bool
may_change_meaning(Node *statement)
{
	RenameStmt *rename = (RenameStmt *) statement;

	switch (nodeTag(statement))
	{
		case T_AlterEnumStmt:
		case T_AlterFunctionStmt:
		case T_AlterTSConfigurationStmt:
		case T_AlterTSDictionaryStmt:
		case T_CreateCastStmt:
			return true;
		case T_AlterObjectSchemaStmt:
			return is_code(((AlterObjectSchemaStmt *) statement)->objectType);
		case T_AlterTableStmt:
			return ((AlterTableStmt *) statement)->objtype == OBJECT_TYPE ||
				   is_used_as_type(((AlterTableStmt *) statement)->relation);
		case T_CreateFunctionStmt:
			return ((CreateFunctionStmt *) statement)->replace ||
				   !(InSecurityRestrictedOperation() || creating_extension);
		case T_DefineStmt:
			return ((DefineStmt *) statement)->replace ||
				   ((DefineStmt *) statement)->kind == OBJECT_OPERATOR;
		case T_DropStmt:
			return is_code(((DropStmt *) statement)->removeType);
		case T_RenameStmt:
			return is_code(rename->renameType) || rename->renameType == OBJECT_ATTRIBUTE ||
				   (rename->renameType == OBJECT_COLUMN && is_used_as_type(rename->relation));
		default:
			return false;
	}
}

/*
 * That whose results it stores.  A live view that a sliced one reads adds its own, and its
 * views'.
 */
static List *
stored_queries(const Definition *def)
{
	List *queries = NIL;
	List *seen = list_copy(def->inputs);

	if (!definition_is_sliced(def))
		return list_make1(
			definition_stored_query(def, def->kind == KIND_LIVE ? PART_BLOCK : PART_QUERY));
	foreach_oid (input, def->inputs)
		if (get_rel_relkind(input) == RELKIND_VIEW && definition_find(input) != NULL)
			queries = lappend(queries, view_find_query(definition_find(input)));
	for (int i = 0; i < list_length(queries); i++)
		foreach_oid (relid, list_difference_oid(sql_query_relations(list_nth(queries, i)), seen))
		{
			seen = lappend_oid(seen, relid);
			if (get_rel_relkind(relid) == RELKIND_VIEW)
				queries = lappend(queries, sql_view_query(relid));
		}
	return list_concat(list_truncate(input_statements(def), 1), queries);
}

/* An incremental view's query applies to later rows anyway.  But its states must go on merging. */
static List *
facts_of(const Definition *def)
{
	List *queries = list_difference_ptr(stored_queries(def), list_make1(NULL));

	if (def->kind == KIND_REFRESHABLE)
		return NIL;
	foreach_ptr (Query, query, queries)
		compat_flatten_group_exprs(query);
	return def->kind == KIND_LIVE ? footprint_of(def, queries).facts : footprint_of_states(queries);
}

List *
meaning_before(Node *statement)
{
	List *meanings = NIL;

	foreach_ptr (Definition, def, may_change_meaning(statement) ? definition_list() : NIL)
	{
		Footprint calls = row_security_calls_of(def);
		Meaning meaning = {def->relid, facts_of(def), calls.relations};

		if (meaning.facts != NIL || calls.functions != NIL)
			meanings =
				lappend(meanings, memcpy(palloc(sizeof(Meaning)), &meaning, sizeof(Meaning)));
	}
	return meanings;
}

/* A fill that is under way has the old meaning, and must not take the mark for its own. */
static void
refill(const Definition *def)
{
	check_stack_depth();
	if (!history_can_be_refilled(def))
		ereport(
			ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg("cannot change what the query of view \"%s\" means", def->name),
			errdetail("The %s view %s holds history that was computed with the present definition.",
					  definition_kind_name(def->kind), definition_name_sql(def)),
			errhint("Detach the view with matview_ch.alter_view(query => ''), make the change, "
					"and give the view its query again, all in one transaction."));
	job_lock(def->relid);
	foreach_ptr (Definition, view, definition_list_by_source(def->relid))
		refill(view);
	capture_block_tables(def);

	/* This ends all cached plans, which do not depend on the calls that they have folded. */
	CacheInvalidateCatalog(NamespaceRelationId);
	gap_record_alone(def, GAP_TRIGGERS);
	snapshot_shut_out(def);
}

static void
refuse_unstable(const Definition *def)
{
	List *queries = def->kind == KIND_LIVE ? stored_queries(def) : NIL;
	const char *culprit = expand_instability((Node *) queries);

	if (culprit != NULL)
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("live view \"%s\" needs %s to stay IMMUTABLE", def->name, culprit),
				errdetail("Its result could change while the rows stay the same."),
				errhint("Give the view a query that does without it, or drop the view."));
}

void
meaning_after(List *before)
{
	foreach_ptr (Meaning, meaning, before)
	{
		Definition *def = definition_find(meaning->relid);

		if (def != NULL)
			row_security_check_calls(
				def, list_difference_oid(row_security_calls_of(def).relations, meaning->tables),
				&(ViewRequest){0});
		if (def == NULL || definition_tables(def) == NIL)
			continue;
		refuse_unstable(def);
		if (list_difference(meaning->facts, facts_of(def)) != NIL)
			refill(def);
	}
}
