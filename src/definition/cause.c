/*
 * cause.c
 *    Why this backend is writing a table, where it is not a user's statement.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "utils/memutils.h"

#include "definition/cause.h"

typedef struct Bracket
{
	List *relids;
	Cause cause;
	SubTransactionId subxact;
	struct Bracket *outer;
} Bracket;

/* In TopTransactionContext. */
static Bracket *innermost = NULL;

static void
end_with_transaction(XactEvent event, void *arg)
{
	innermost = NULL;
}

static void
end_with_subtransaction(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
						void *arg)
{
	while (event == SUBXACT_EVENT_ABORT_SUB && innermost != NULL && innermost->subxact >= subxact)
		cause_end();
}

void
cause_begin(Oid relid, Cause cause)
{
	static bool registered = false;
	MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);
	Bracket *bracket = palloc(sizeof(Bracket));

	if (!registered)
	{
		RegisterXactCallback(end_with_transaction, NULL);
		RegisterSubXactCallback(end_with_subtransaction, NULL);
		registered = true;
	}
	*bracket = (Bracket){find_all_inheritors(relid, NoLock, NULL), cause,
						 GetCurrentSubTransactionId(), innermost};
	innermost = bracket;
	MemoryContextSwitchTo(old);
}

void
cause_end(void)
{
	innermost = innermost->outer;
}

Cause
cause_of(Oid relid)
{
	for (Bracket *bracket = innermost; bracket != NULL; bracket = bracket->outer)
		if (list_member_oid(bracket->relids, relid))
			return bracket->cause;
	return CAUSE_USER;
}
