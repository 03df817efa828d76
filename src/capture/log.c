/*
 * log.c
 *    Logging a table's changes for the sliced views that read it.
 *
 * An entry is plain columns of a row that meets conditions which cannot fail.  So a
 * writer runs nobody's code, needs no settings, and reads and waits for nothing.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "base/foreach.h"
#include "base/toll.h"
#include "base/wakeup.h"
#include "capture/log.h"
#include "capture/privileges.h"
#include "definition/subscribed.h"
#include "inbox/gap.h"
#include "inbox/sign.h"
#include "overlay/key_set.h"
#include "slice/input.h"

typedef struct Logger
{
	Definition *def;
	Oid log;
	int number;
	Input *input; /* NULL if it cannot log, and so has the view refilled */
	AttrNumber columns[MAX_INPUT_VALUES];
	Bitmapset *used; /* as by pull_varattnos() */
	ExprState *filter;
	ExprContext *econtext;
	TupleTableSlot *entry;
} Logger;

/* One statement's entries for one logger. */
typedef struct Logging
{
	Logger *logger;
	Relation log; /* opened for the first */
	KeySet *seen;
} Logging;

static Logger *
prepare_logger(Logger logger, Oid source, TupleDesc log)
{
	Input *input = logger.input;
	Relation table = table_open(source, NoLock);
	OwnerContext context;

	for (int i = 0; i < input->nvalues; i++)
		logger.columns[i] =
			castNode(Var, list_nth_node(TargetEntry, input->changed->targetList, i)->expr)
				->varattno;
	pull_varattnos(expand_generated_columns_in_expr((Node *) input->changed->targetList, table, 1),
				   1, &logger.used);
	table_close(table, NoLock);

	owner_enter(&context, logger.def->owner, NIL);
	logger.filter = ExecInitQual(
		make_ands_implicit(expression_planner((Expr *) input->changed->jointree->quals)), NULL);
	owner_leave(&context);
	logger.econtext = CreateStandaloneExprContext();
	logger.entry = MakeTupleTableSlot(CreateTupleDescCopy(log), &TTSOpsVirtual);
	return memcpy(palloc(sizeof(Logger)), &logger, sizeof(Logger));
}

/* The log would show its owner values that it may no longer read. */
static List *
prepare_view(CacheEntry *entry, Definition *def, Oid source)
{
	Logger stopped = {def, definition_part(def, PART_INBOX)};
	bool may_log = check_enable_rls(source, def->owner, true) != RLS_ENABLED;
	List *loggers = NIL;
	Relation log;

	if (get_rel_relkind(stopped.log) != RELKIND_RELATION || definition_is_subscribed(def))
		return NIL;
	cache_watch(entry, stopped.log);
	log = table_open(stopped.log, RowExclusiveLock);
	may_log &= RelationGetIndexList(log) == NIL;
	foreach_ptr (Input, input, input_read_all(input_statements(def), RelationGetDescr(log)))
	{
		if (input->table == source &&
			(may_log = may_log && privileges_suffice(def, input->changed, NULL)))
			loggers = lappend(
				loggers,
				prepare_logger((Logger){def, stopped.log, foreach_current_index(input) + 1, input},
							   source, RelationGetDescr(log)));
	}
	table_close(log, RowExclusiveLock);
	return may_log && loggers != NIL
			   ? loggers
			   : list_make1(memcpy(palloc(sizeof(Logger)), &stopped, sizeof(Logger)));
}

void *
log_prepare(CacheEntry *entry, Oid source)
{
	List *loggers = NIL;

	foreach_ptr (Definition, def, definition_list_by_source(source))
		if (definition_is_sliced(def))
			loggers = list_concat(loggers, prepare_view(entry, def, source));
	return loggers;
}

static void
log_rows(Logging *logging, RowBlock *block)
{
	Logger *logger = logging->logger;
	Input *input = logger->input;
	TupleTableSlot *row;

	while ((row = block->next(block)) != NULL)
	{
		Datum values[MAX_INPUT_VALUES];
		bool nulls[MAX_INPUT_VALUES];

		CHECK_FOR_INTERRUPTS();
		logger->econtext->ecxt_scantuple = row;
		if ((input->nvalues == 0 && logging->log != NULL) ||
			!ExecQualAndReset(logger->filter, logger->econtext))
			continue;
		for (int i = 0; i < input->nvalues; i++)
			values[i] = slot_getattr(row, logger->columns[i], &nulls[i]);

		/* An entry twice costs only space, so the set need not hold them all. */
		if (logging->seen != NULL)
		{
			MemoryContext old = MemoryContextSwitchTo(logger->econtext->ecxt_per_tuple_memory);
			bool is_new = key_set_find(logging->seen, values, nulls) < 0;

			if (is_new && key_set_size(logging->seen) < (Size) work_mem * 1024)
				(void) key_set_add(logging->seen, values, nulls);
			MemoryContextSwitchTo(old);
			if (!is_new)
				continue;
		}
		if (logging->log == NULL)
			logging->log = table_open(logger->log, RowExclusiveLock);
		simple_table_tuple_insert(logging->log,
								  input_make_entry(logger->entry, logger->number, SIGN_STALE,
												   input->nvalues, input->places, values, nulls));
	}
}

static void
log_blocks(Logger *logger, RowBlock *first, RowBlock *second)
{
	Logging logging = {logger};
	instr_time start;

	if (logger->input == NULL)
	{
		gap_record_alone(logger->def, GAP_PRIVILEGE);
		return;
	}
	INSTR_TIME_SET_CURRENT(start);
	if (logger->input->nvalues > 0 && (second != NULL || first->rows > 1))
		logging.seen = key_set_create(logger->input->columns, logger->input->nvalues);
	log_rows(&logging, first);
	if (second != NULL)
		log_rows(&logging, second);

	/* As with any inbox, writers who kept the lock would never let it shrink. */
	if (logging.log != NULL)
	{
		table_close(logging.log, RowExclusiveLock);
		wakeup_merge_at_commit(logger->def->relid);
	}
	toll_add(logger->def->relid, start);
}

void
log_changes(List *loggers, BlockReader *reader, Tuplestorestate *old, Tuplestorestate *new)
{
	foreach_ptr (Logger, logger, loggers)
	{
		if (old == NULL || new == NULL)
			log_blocks(logger, block_of_store(reader, old ? old : new), NULL);
		else if (bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber,
							   logger->used))
			log_blocks(logger, block_of_store(reader, old), block_of_store(reader, new));
		else
			log_blocks(logger, block_of_differences(reader, old, new, logger->used),
					   block_of_differences(reader, new, old, logger->used));
	}
}

void
log_block(List *loggers, RowBlock *block)
{
	foreach_ptr (Logger, logger, loggers)
	{
		block->rewind(block);
		log_blocks(logger, block, NULL);
	}
}

void
log_everything(Oid input)
{
	foreach_ptr (Definition, def, definition_list_by_source(input))
		if (definition_is_sliced(def))
			gap_record_alone(def, GAP_WRITTEN);
}
