/*
 * waiting.c
 *    Keeping a command on a view from making others wait.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "storage/bufmgr.h"

#include "base/patience.h"
#include "base/sql.h"
#include "definition/history.h"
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

		if (def != NULL && def->kind == KIND_LIVE)
			relid = definition_part(def, PART_QUERY);
		if (RELKIND_HAS_STORAGE(rel->rd_rel->relkind))
			pages += RelationGetNumberOfBlocks(rel);
		relids =
			list_concat_unique_oid(relids, rel->rd_rel->relkind == RELKIND_VIEW
											   ? sql_query_relations(sql_view_query(relid))
											   : find_inheritance_children(relid, AccessShareLock));
		relation_close(rel, NoLock);
	}
	return pages > MUCH_PAGES;
}

/* A view that ignores deletions would not see the rows that go before its worker comes. */
void
view_decide_wait(const Definition *def, Query *query, ViewRequest *request)
{
	OnChange policy =
		request->on_change ? history_parse_policy(request->on_change) : history_policy(def);

	if (!request->wait_given)
		request->wait = def->kind != KIND_LIVE || policy == ON_CHANGE_IGNORE ||
						!view_reads_much(sql_query_relations(query));
}

/* Readers first, then writers: a reader may go on to lock the source. */
void
view_lock(const Definition *def)
{
	List *wanted = patience_want(NIL, def->relid, AccessExclusiveLock);
	List *chain = definition_list_by_source(def->relid);
	ListCell *cell;

	for (int i = 0; def->kind == KIND_LIVE && i < list_length(chain); i++)
	{
		Oid reader = ((Definition *) list_nth(chain, i))->relid;

		wanted = patience_want(wanted, reader, AccessExclusiveLock);
		chain = list_concat(chain, definition_list_by_source(reader));
	}
	foreach (cell, definition_tables(def))
		wanted = patience_want(wanted, lfirst_oid(cell), ShareRowExclusiveLock);
	patience_lock(wanted);
}
