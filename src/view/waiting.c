/*
 * waiting.c
 *    Keeping a command on a view from making others wait.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "storage/bufmgr.h"

#include "base/foreach.h"
#include "base/patience.h"
#include "base/sql.h"
#include "definition/history.h"
#include "view/reshape.h"
#include "view/view.h"

/* About what is aggregated in a twentieth of a second. */
#define MUCH_PAGES (4 * 1024 * 1024 / BLCKSZ)

/* A live view stands for what its query reads, since it may be waiting for its own fill. */
bool
view_reads_much(List *relids)
{
	int64 pages = 0;

	relids = list_copy(relids);
	for (int i = 0; i < list_length(relids) && pages <= MUCH_PAGES; i++)
	{
		Relation rel = relation_open(list_nth_oid(relids, i), AccessShareLock);
		Oid relid = RelationGetRelid(rel);
		Definition *def = definition_find(relid);
		List *more;

		if (RELKIND_HAS_STORAGE(rel->rd_rel->relkind))
			pages += RelationGetNumberOfBlocks(rel);
		if (rel->rd_rel->relkind != RELKIND_VIEW)
			more = find_inheritance_children(relid, AccessShareLock);
		else
			more =
				sql_query_relations(def != NULL && def->kind == KIND_LIVE ? view_find_query(def)
																		  : sql_view_query(relid));
		relids = list_concat_unique_oid(relids, more);
		relation_close(rel, NoLock);
	}
	return pages > MUCH_PAGES;
}

void
view_decide_wait(const Definition *def, Query *query, ViewRequest *request)
{
	List *relids = sql_query_relations(query);

	if (history_is_held(def) && OidIsValid(definition_part(def, PART_ROWS)))
		relids = lappend_oid(relids, definition_part(def, PART_ROWS));
	if (!request->wait_given)
		request->wait =
			(def->kind != KIND_LIVE && def->kind != KIND_INCREMENTAL) || !view_reads_much(relids);
}

void
view_warn_of_wait(const Definition *def, const ViewRequest *request, const char *why)
{
	if (request->wait_given && !request->wait && !request->follows_upstream)
		ereport(WARNING, errmsg("writers must wait while view \"%s\" reads its source", def->name),
				errdetail("%s", why));
}

List *
view_want_storage(List *wanted, const Definition *def)
{
	static const Part storage[] = {PART_ROWS, PART_SLICES, PART_INBOX, PART_PRESENT};

	for (size_t i = 0; i < lengthof(storage); i++)
		wanted = patience_want(wanted, definition_part(def, storage[i]), AccessExclusiveLock);
	return wanted;
}

/* The tables that a view of this query might follow. */
static List *
tables_under(Query *query)
{
	List *relids = sql_query_relations(query);
	List *tables = NIL;

	for (int i = 0; i < list_length(relids); i++)
	{
		Oid relid = list_nth_oid(relids, i);
		Definition *def = definition_find(relid);

		if (def != NULL && definition_is_live(def))
			relids = list_concat_unique_oid(relids, definition_tables(def));
		else if (get_rel_relkind(relid) == RELKIND_VIEW)
			relids = list_concat_unique_oid(relids, sql_query_relations(sql_view_query(relid)));
		else if (get_rel_relkind(relid) == RELKIND_RELATION ||
				 get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
			tables = lappend_oid(tables, relid);
	}
	return tables;
}

static bool
has_other_views(Oid table, List *relids)
{
	foreach_ptr (Definition, def, definition_list_by_source(table))
		if (!list_member_oid(relids, def->relid))
			return true;
	return false;
}

/*
 * Readers first, then writers: a reader may go on to lock the source.  A table that loses its
 * triggers must be free of readers too.  Which of the new query's tables get triggers is not known
 * yet, so their writers are only waited for.
 */
void
view_lock_all(List *wanted, List *defs, Query *query, bool detaches)
{
	const Definition *first = query ? linitial(defs) : NULL;
	List *tables = query ? tables_under(query) : NIL;
	List *relids = NIL;
	List *views = NIL;
	List *likely = NIL;
	ListCell *table;

	foreach_ptr (Definition, def, defs)
		relids = lappend_oid(relids, def->relid);
	foreach_oid (relid, relids)
		views = patience_want(views, relid, AccessExclusiveLock);
	foreach_ptr (Definition, def, defs)
		foreach (table, definition_tables(def))
		{
			bool leaves = detaches || (def == first && !list_member_oid(tables, lfirst_oid(table)));

			wanted = patience_want(wanted, lfirst_oid(table),
								   leaves && !has_other_views(lfirst_oid(table), relids)
									   ? AccessExclusiveLock
									   : ShareRowExclusiveLock);
		}
	foreach_ptr (Definition, def, defs)
		wanted = view_want_storage(wanted, def);
	foreach_oid (table, first && first->kind != KIND_REFRESHABLE ? tables : NIL)
		if (pg_class_aclcheck(table, GetUserId(), ACL_TRIGGER) == ACLCHECK_OK)
			likely = patience_want(likely, table, ShareRowExclusiveLock);
	patience_lock_and_await(list_concat(views, wanted), likely);
}

void
view_lock_for_query(const Definition *def, Query *query)
{
	List *defs = list_make1(unconstify(Definition *, def));

	if (query != NULL && !reshape_only_adds(def->relid, query))
		defs = list_concat(defs, definition_list_readers(def->relid));
	else
		for (int i = 0; def->kind == KIND_LIVE && i < list_length(defs); i++)
			defs = list_concat(
				defs, definition_list_by_source(((Definition *) list_nth(defs, i))->relid));
	view_lock_all(NIL, defs, query, false);
}

void
view_lock(const Definition *def)
{
	view_lock_for_query(def, NULL);
}
