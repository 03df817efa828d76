/*
 * row_security.c
 *    Keeping views from showing rows that policies hide.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "slice/expand.h"
#include "slice/trace.h"
#include "view/row_security.h"

bool
row_security_is_enabled(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	bool enabled;

	if (!HeapTupleIsValid(tuple))
		return false;
	enabled = ((Form_pg_class) GETSTRUCT(tuple))->relrowsecurity;
	ReleaseSysCache(tuple);
	return enabled;
}

/* Any other view shows all its readers the same rows already, or hides them by itself. */
static bool
reads_as_invoker(Oid relid)
{
	Relation rel =
		get_rel_relkind(relid) == RELKIND_VIEW ? try_relation_open(relid, AccessShareLock) : NULL;
	bool invoker = rel != NULL && RelationHasSecurityInvoker(rel);

	if (rel != NULL)
		relation_close(rel, NoLock);
	return invoker;
}

/* A live view that only joins the other reads it through the filter, as each of its own readers. */
static void
refuse_to_escape_filter(const Definition *reader, const Definition *filtered)
{
	if (reader->kind != KIND_LIVE ||
		(OidIsValid(reader->source) &&
		 (reader->source == filtered->relid || reader->source == filtered->target)))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg(
				"view \"%s\" would show every reader the rows that the row_filter of \"%s\" protects",
				reader->name, filtered->name),
			errhint("View \"%s\" needs a row_filter too; 'true' shares everything.", reader->name));
}

static bool
is_filtered(const Definition *def, const ViewRequest *request)
{
	return request->row_filter != NULL ? view_option_is_set(request->row_filter)
									   : OidIsValid(definition_part(def, PART_ROW_FILTER));
}

void
row_security_check_relation(const Definition *def, Oid relid, const ViewRequest *request)
{
	bool filtered = is_filtered(def, request);
	Definition *other = filtered || relid == def->relid ? NULL : definition_find(relid);

	check_stack_depth();
	if (other != NULL && OidIsValid(definition_part(other, PART_ROW_FILTER)))
		refuse_to_escape_filter(def, other);
	foreach_oid (relation,
				 reads_as_invoker(relid) ? sql_query_relations(sql_view_query(relid)) : NIL)
		row_security_check_relation(def, relation, request);
	if (!row_security_is_enabled(relid) || relid == definition_part(def, PART_ROWS))
		return;
	if (check_enable_rls(relid, def->owner, true) == RLS_ENABLED)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg(
				"view \"%s\" cannot read table \"%s\", whose row-level security applies to the view's owner",
				def->name, get_rel_name(relid)),
			errhint(
				"Let a role that bypasses the policies own the view, and give it a row_filter."));
	if (!filtered)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg(
				"view \"%s\" would show every reader the rows that row-level security protects in table \"%s\"",
				def->name, get_rel_name(relid)),
			errhint("Give the view a row_filter; 'true' shares everything."));
}

/* The tables with policies and the views with a filter that its owner may read. */
static List *
protected_relations(const Definition *def)
{
	Relation catalog = table_open(RelationRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	List *relids = NIL;
	HeapTuple tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_class class = (Form_pg_class) GETSTRUCT(tuple);
		Definition *view = class->relkind == RELKIND_VIEW && class->relhastriggers
							   ? definition_peek(class->oid)
							   : NULL;

		if ((view ? OidIsValid(definition_part(view, PART_ROW_FILTER)) : class->relrowsecurity) &&
			!part_is_name(NameStr(class->relname)) && class->oid != def->target &&
			!OidIsValid(getExtensionOfObject(RelationRelationId, class->oid)) &&
			(pg_class_aclcheck(class->oid, def->owner, ACL_SELECT) == ACLCHECK_OK ||
			 pg_attribute_aclcheck_all(class->oid, def->owner, ACL_SELECT, ACLMASK_ANY) ==
				 ACLCHECK_OK))
			relids = lappend_oid(relids, class->oid);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return relids;
}

/* A function in a plain view runs with the rights of whoever reads that. */
static Footprint
calls_of(const Definition *def, Query *query)
{
	List *queries = list_make1(query);
	List *seen = NIL;
	Footprint calls;

	for (int i = 0; i < list_length(queries); i++)
		foreach_oid (relid, list_difference_oid(sql_query_relations(list_nth(queries, i)), seen))
		{
			seen = lappend_oid(seen, relid);
			if (get_rel_relkind(relid) == RELKIND_VIEW && definition_peek(relid) == NULL)
				queries = lappend(queries, sql_view_query(relid));
		}
	calls = footprint_of(def, queries);
	for (int i = 0; i < list_length(calls.relations); i++)
		if (reads_as_invoker(list_nth_oid(calls.relations, i)))
			calls.relations = list_concat_unique_oid(
				calls.relations,
				sql_query_relations(sql_view_query(list_nth_oid(calls.relations, i))));
	if (calls.builds_statements)
		calls.relations = list_concat_unique_oid(calls.relations, protected_relations(def));
	return calls;
}

Footprint
row_security_calls_of(const Definition *def)
{
	return calls_of(def, definition_stored_query(def, PART_QUERY));
}

static void
blame_calls(void *def)
{
	errcontext("view \"%s\" may read it through a function that names it or builds statements",
			   ((Definition *) def)->name);
}

/* What a function reads is not followed, so with a filter the policies may well apply to it. */
void
row_security_check_calls(const Definition *def, List *relations, const ViewRequest *request)
{
	ErrorContextCallback errors = {error_context_stack, blame_calls, unconstify(Definition *, def)};

	error_context_stack = &errors;
	foreach_oid (relid, is_filtered(def, request) ? NIL : relations)
		row_security_check_relation(def, relid, request);
	error_context_stack = errors.previous;
}

static void
check_callers(Oid relid)
{
	foreach_ptr (Definition, def, definition_list())
		if (list_member_oid(row_security_calls_of(def).relations, relid))
			row_security_check_calls(def, list_make1_oid(relid), &(ViewRequest){0});
}

void
row_security_check_query(const Definition *def, Query *query, const ViewRequest *request)
{
	foreach_oid (relid, sql_query_relations(query))
		row_security_check_relation(def, relid, request);
	row_security_check_calls(def, calls_of(def, query).relations, request);
}

void
row_security_follow_relation(Oid relid)
{
	ViewRequest unchanged = {0};

	foreach_ptr (Definition, def, definition_list_readers(relid))
	{
		Query *query = definition_stored_query(def, PART_QUERY);
		OwnerContext context;

		row_security_check_query(def, query, &unchanged);
		if (query == NULL || !definition_is_sliced(def))
			continue;

		/* It reads the tables of plain views itself, and follows those of live ones. */
		definition_enter(&context, def);
		row_security_check_query(def, trace_query(def, expand_query(def, query), 0)->query,
								 &unchanged);
		owner_leave(&context);
	}
	if (row_security_is_enabled(relid) || reads_as_invoker(relid))
		check_callers(relid);
	foreach_ptr (Definition, def, definition_list_by_target(relid))
		if (def->kind == KIND_REFRESHABLE && !OidIsValid(definition_part(def, PART_ROW_FILTER)))
			row_security_check_relation(def, relid, &unchanged);
}

void
row_security_check_readers(const Definition *def)
{
	foreach_ptr (Definition, view, definition_list_readers(def->relid))
		if (!OidIsValid(definition_part(view, PART_ROW_FILTER)))
			refuse_to_escape_filter(view, def);
	check_callers(def->relid);
}
