/*
 * reclaim.c
 *    Freeing the memory that transition tables leave with each subtransaction.
 *
 * They are allocated in CurTransactionContext, and freed with their statement.  But a
 * subtransaction that commits keeps that context, of 8 kB, unless it has been reset.
 */
#include "postgres.h"

#include "capture/reclaim.h"

#include "access/xact.h"
#include "utils/memutils.h"

static MemoryContextCounters
measure(MemoryContext context)
{
	MemoryContextCounters counters = {0};

	context->methods->stats(context, NULL, NULL, &counters, false);
	return counters;
}

/* Is all that it uses its own header and those of its blocks?  Their sizes are private. */
static bool
holds_nothing(MemoryContext context)
{
	static Size first_block = 0;
	static Size each_block;
	MemoryContextCounters counters;

	if (first_block == 0)
	{
		MemoryContext probe =
			AllocSetContextCreate(TopMemoryContext, "matview_ch probe", ALLOCSET_DEFAULT_SIZES);
		MemoryContextCounters empty = measure(probe);

		pfree(MemoryContextAlloc(probe, ALLOCSET_DEFAULT_INITSIZE));
		counters = measure(probe);
		MemoryContextDelete(probe);
		first_block = empty.totalspace - empty.freespace;
		each_block = counters.totalspace - counters.freespace - first_block;
	}
	counters = measure(context);
	return counters.totalspace - counters.freespace ==
		   first_block + (counters.nblocks - 1) * each_block;
}

static void
at_subtransaction_end(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
					  void *arg)
{
	MemoryContext context = CurTransactionContext;

	if (event == SUBXACT_EVENT_COMMIT_SUB && !context->isReset && context->firstchild == NULL &&
		context->reset_cbs == NULL && IsA(context, AllocSetContext) && holds_nothing(context))
		MemoryContextReset(context);
}

void
reclaim_init(void)
{
	RegisterSubXactCallback(at_subtransaction_end, NULL);
}
