/*
 * cycle.c
 *    Refusing views whose rows would come back to them.
 *
 * We walk upstream from what the view reads: from a table to the views that
 * write it, and from a view to what that reads.  Existing views have no cycle
 * among them, so only a way back to this view's own output matters.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "definition/dependents.h"
#include "definition/tree.h"
#include "view/cycle.h"

typedef struct Search
{
	const Definition *def;
	bool has_readers; /* if not, no other view leads back, and none need be looked for */
	List *seen;
	List *path; /* names of the views on the way back, upstream first */
} Search;

/* The relations whose rows make a view write. */
static List *
inputs_of(const Definition *def, Query *query)
{
	if (def->kind == KIND_INCREMENTAL)
		return OidIsValid(def->source) ? list_make1_oid(def->source) : NIL;
	return sql_query_relations(query);
}

static bool leads_back(Search *search, Oid relid, bool through_writer);

static bool
writer_leads_back(Search *search, const Definition *writer)
{
	Query *query = definition_stored_query(writer, PART_QUERY);

	if (writer->relid == search->def->relid || list_member_oid(search->seen, writer->relid))
		return false;
	search->seen = lappend_oid(search->seen, writer->relid);

	foreach_oid (input, inputs_of(writer, query ? query : sql_view_query(writer->relid)))
		if (leads_back(search, input, true))
		{
			search->path = lappend(search->path, definition_name_sql(writer));
			return true;
		}
	return false;
}

static bool
leads_back(Search *search, Oid relid, bool through_writer)
{
	const Definition *def = search->def;
	char relkind = get_rel_relkind(relid);
	bool counts = through_writer || def->kind != KIND_REFRESHABLE;
	Definition *view = relkind == RELKIND_RELATION ? NULL : definition_find(relid);

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (relid == def->relid)
		return counts;
	if (view != NULL && view->kind != KIND_STATE_TABLE)
		return OidIsValid(view->target) ? leads_back(search, view->target, through_writer)
										: writer_leads_back(search, view);

	if (relkind == RELKIND_VIEW)
	{
		foreach_oid (relation, sql_query_relations(sql_view_query(relid)))
			if (leads_back(search, relation, through_writer))
				return true;
		return false;
	}

	foreach_oid (member, tree_overlapping(relid))
	{
		if (member == def->target)
			return counts;
		foreach_ptr (Definition, writer,
					 search->has_readers ? definition_list_by_target(member) : NIL)
			if (writer_leads_back(search, writer))
				return true;
	}
	return false;
}

static char *
describe_path(const Search *search)
{
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	foreach (cell, search->path)
		appendStringInfo(&text, "%s%s", text.len > 0 ? ", then " : "", (char *) lfirst(cell));
	return text.data;
}

/* Does any view but this one and its parts read what it writes? */
static bool
has_readers(const Definition *def)
{
	List *outputs = OidIsValid(def->target) ? tree_overlapping(def->target) : NIL;

	foreach_oid (output, lappend_oid(outputs, def->relid))
		foreach_ptr (ObjectAddress, object, dependents_by_query(output, 0))
		{
			Definition *whole = definition_peek_object(object);

			if ((whole ? whole->relid : object->objectId) != def->relid)
				return true;
		}
	return false;
}

void
cycle_check(const Definition *def, Query *query)
{
	Search search = {def, has_readers(def)};

	foreach_oid (input, inputs_of(def, query))
		if (leads_back(&search, input, false))
			ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
					errmsg("view \"%s\" would form a cycle", def->name),
					search.path == NIL ? errdetail("It would write to its own source.")
									   : errdetail("Its rows would come back to it through %s.",
												   describe_path(&search)),
					errhint("Choose another target, or drop a view of the cycle."));
}
