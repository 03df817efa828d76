/*
 * shrink.c
 *    Keeping an inbox small, since every reader scans it.
 *
 * Autovacuum comes too seldom for a table that is emptied every second.  The
 * VACUUM command would not do either: it scans pg_class each time, cannot run
 * in a procedure, and spends seconds trying for the lock to truncate.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/namespace.h"
#include "catalog/storage.h"
#include "commands/vacuum.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "inbox/inbox.h"
#include "job/shrink.h"

/* Readers prune a page or two by themselves. */
#define UNTENDED_PAGES 1

/* An inbox may keep this many pages, and one more for every few rows of a merge. */
#define SPARE_PAGES 16
#define ROWS_PER_SPARE_PAGE 8

/* Writers wait while we check the pages that are to go. */
#define MAX_PAGES_PER_SHRINK 4096

/* Anyone can give a relation of any kind the name of an inbox. */
static Oid
inbox_of(const Definition *def)
{
	Oid relid = definition_part(def, PART_INBOX);

	return get_rel_relkind(relid) == RELKIND_RELATION && !isAnyTempNamespace(def->namespace)
			   ? relid
			   : InvalidOid;
}

static int64
count_if_free(const Definition *def, int64 (*count)(const Definition *def))
{
	Oid relid = inbox_of(def);
	int64 rows;

	if (!OidIsValid(relid))
		return 0;
	if (!ConditionalLockRelationOid(relid, AccessShareLock))
		return -1;
	rows = count(def);
	UnlockRelationOid(relid, AccessShareLock);
	return rows;
}

int64
inbox_backlog(const Definition *def)
{
	return count_if_free(def, inbox_count);
}

bool
inbox_awaits_fill(const Definition *def)
{
	return count_if_free(def, inbox_count_fills) > 0;
}

static void
vacuum_table(Relation rel)
{
	VacuumParams params = {
		.options = VACOPT_VACUUM,
		.freeze_min_age = -1,
		.freeze_table_age = -1,
		.multixact_freeze_min_age = -1,
		.multixact_freeze_table_age = -1,
		.log_min_duration = -1,
		.index_cleanup = VACOPTVALUE_ENABLED,
		.truncate = VACOPTVALUE_DISABLED,
		.nworkers = -1,
	};

	if (RelationGetNumberOfBlocks(rel) > UNTENDED_PAGES)
		table_relation_vacuum(rel, &params, NULL);
}

static bool
page_is_unused(Relation rel, BlockNumber block)
{
	Buffer buffer = ReadBuffer(rel, block);
	Page page = BufferGetPage(buffer);
	bool unused = true;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	for (OffsetNumber item = PageGetMaxOffsetNumber(page); unused && item > 0; item--)
		unused = !ItemIdIsUsed(PageGetItemId(page, item));
	UnlockReleaseBuffer(buffer);
	return unused;
}

/* The size that it could be cut to in one go. */
static BlockNumber
pages_to_keep(Relation rel)
{
	BlockNumber pages = RelationGetNumberOfBlocks(rel);
	BlockNumber least = pages - Min(pages, MAX_PAGES_PER_SHRINK);

	while (pages > least && page_is_unused(rel, pages - 1))
		pages--;
	return pages;
}

/* As VACUUM truncates, but only if the lock is free at once.  True if it did. */
static bool
shrink(Relation rel)
{
	BlockNumber pages;

	if (pages_to_keep(rel) + SPARE_PAGES > RelationGetNumberOfBlocks(rel) ||
		!ConditionalLockRelation(rel, AccessExclusiveLock))
		return false;
	pages = pages_to_keep(rel);
	RelationTruncate(rel, pages);
	UnlockRelation(rel, AccessExclusiveLock);
	return true;
}

static Relation
open_if_free(Oid relid)
{
	if (!OidIsValid(relid) || !ConditionalLockRelationOid(relid, ShareUpdateExclusiveLock))
		return NULL;
	return try_table_open(relid, NoLock);
}

bool
inbox_tidy(Oid relid, int64 rows)
{
	int64 allowance = SPARE_PAGES + rows / ROWS_PER_SPARE_PAGE;
	Definition *def;
	OwnerContext context;
	Relation inbox;
	Relation toast;
	bool swollen;

	if (!ConditionalLockRelationOid(relid, AccessShareLock))
		return true;
	def = definition_find(relid);
	if (def == NULL || !OidIsValid(inbox_of(def)))
		return false;
	inbox = open_if_free(inbox_of(def));
	if (inbox == NULL)
		return true;
	if (inbox->rd_tableam != GetHeapamTableAmRoutine())
	{
		table_close(inbox, NoLock);
		return false;
	}

	definition_enter(&context, def);
	vacuum_table(inbox);
	if ((toast = open_if_free(inbox->rd_rel->reltoastrelid)) != NULL)
	{
		vacuum_table(toast);
		table_close(toast, NoLock);
	}
	owner_leave(&context);

	while (RelationGetNumberOfBlocks(inbox) > allowance && shrink(inbox))
		CHECK_FOR_INTERRUPTS();

	/* If writing has ended, the next look finds no rows, and so allows less. */
	swollen = RelationGetNumberOfBlocks(inbox) > SPARE_PAGES;
	table_close(inbox, NoLock);
	return swollen;
}
