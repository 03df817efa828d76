/*
 * row_security.c
 *    Keeping views from showing rows that policies hide.
 */
#include "postgres.h"

#include "access/relation.h"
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
	Relation rel = relation_open(relid, AccessShareLock);
	bool invoker = rel->rd_rel->relkind == RELKIND_VIEW && RelationHasSecurityInvoker(rel);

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

/* A function in a plain view runs with the rights of whoever reads that. */
static Footprint
calls_of(const Definition *def, Query *query)
{
	List *queries = list_make1(query);
	List *seen = NIL;

	for (int i = 0; i < list_length(queries); i++)
		foreach_oid (relid, list_difference_oid(sql_query_relations(list_nth(queries, i)), seen))
		{
			seen = lappend_oid(seen, relid);
			if (get_rel_relkind(relid) == RELKIND_VIEW && definition_peek(relid) == NULL)
				queries = lappend(queries, sql_view_query(relid));
		}
	return footprint_of(def, queries);
}

Footprint
row_security_calls_of(const Definition *def)
{
	return calls_of(def, definition_stored_query(def, PART_QUERY));
}

/* What a function reads is not followed, so with a filter the policies may well apply to it. */
void
row_security_check_calls(const Definition *def, List *relations, const ViewRequest *request)
{
	ListCell *cell;

	foreach (cell, is_filtered(def, request) ? NIL : relations)
		row_security_check_relation(def, lfirst_oid(cell), request);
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
		if (!definition_is_sliced(def))
			continue;

		/* It reads the tables of plain views itself, and follows those of live ones. */
		definition_enter(&context, def);
		row_security_check_query(def, trace_query(def, expand_query(def, query), 0)->query,
								 &unchanged);
		owner_leave(&context);
	}
	foreach_ptr (Definition, def,
				 row_security_is_enabled(relid) || reads_as_invoker(relid) ? definition_list()
																		   : NIL)
		if (list_member_oid(row_security_calls_of(def).relations, relid))
			row_security_check_calls(def, list_make1_oid(relid), &unchanged);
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
}
