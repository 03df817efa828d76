/*
 * fresh.h
 *    Getting an overlay's touched keys and fresh rows, pass after pass.
 */
#ifndef MATVIEW_CH_FRESH_H
#define MATVIEW_CH_FRESH_H

#include "pgtime.h"
#include "storage/dsm.h"
#include "utils/sharedtuplestore.h"

#include "overlay/held.h"
#include "overlay/node.h"

typedef struct Fresh
{
	OverlayScan scan; /* first, so that a provider's calls can find the rest */
	CustomScanState *node;
	const OverlayProvider *provider;
	List *comparands; /* ExprStates */
	TupleTableSlot *minimal;

	/*
	 * A cursor's settings may change during a pass.  Its conditions must not, or they would let
	 * through keys that the provider was not asked about.  So these are noted as it starts.
	 */
	pg_tz *zone;
	ProjectionInfo *pinned; /* makes the inner tuple of the node's expressions; NULL if none is */

	MemoryContext context; /* of the provider's pass */
	int passes;
	bool in_pass;	/* the provider has yet to finish one */
	bool is_narrow; /* it has been given the conditions that vary too */
	bool is_kept;	/* its answer serves all later passes */
	List *kept_for; /* as long as the tests, if any is pinned, are these */
	HeldRows *held; /* the rows of that answer, if a join looks some up */

	/* The pass is only for the keys that come before `horizon`. */
	bool has_horizon;
	Datum horizon;
	int64 horizon_rows;

	/* In a parallel scan. */
	struct SharedFresh *shared;
	SharedTuplestoreAccessor *shared_rows;
	MemoryContext accessor_context;
} Fresh;

extern void fresh_open(Fresh *fresh, CustomScanState *node);

/* Sets scan.touched and scan.everything.  True if the rows will come in scan.order. */
extern bool fresh_start(Fresh *fresh);

/* The same for the keys from the horizon on. */
extern bool fresh_go_further(Fresh *fresh);

/* Fills a virtual slot of the table's type, until the next call.  False after the last. */
extern bool fresh_next(Fresh *fresh, TupleTableSlot *slot);
extern void fresh_close(Fresh *fresh);

/* For a parallel scan, in the order of the executor's calls. */
extern Size fresh_prepare_sharing(Fresh *fresh);
extern void fresh_share(Fresh *fresh, void *space, dsm_segment *segment);
extern void fresh_attach(Fresh *fresh, void *space);
extern void fresh_share_again(Fresh *fresh);
extern void fresh_detach(Fresh *fresh);

#endif
