/*
 * gap.h
 *    Remembering that a view may have missed changes.
 *
 * A view that can be refilled just gets the mark that makes every group stale.
 * Any other gets a gap, and cannot be read until its owner has closed it.  A gap
 * is a row of a live view's inbox, or else of PART_GAPS.  So it commits and is
 * dumped with the change that caused it, and no writer waits to record one.
 */
#ifndef MATVIEW_CH_INBOX_GAP_H
#define MATVIEW_CH_INBOX_GAP_H

#include "base/compat.h"
#include "definition/definition.h"

/* The row's last column.  These values follow those of Sign, and are part of the stored format. */
typedef enum Gap
{
	GAP_NONE = 0,
	GAP_TRIGGERS = 3,
	GAP_PRIVILEGE,
	GAP_WRITTEN,
	GAP_EMPTIED,
	GAP_RESTORED,
	GAP_DETACHED,
	GAP_RETURNED,
	GAP_IGNORED,
	GAP_COPIED,
} Gap;

/* For one view; for it and the live views that read it; and for all views of a source. */
extern void gap_record_alone(const Definition *def, Gap gap);
extern void gap_record(const Definition *def, Gap gap);
extern void gap_record_for_source(Oid source, Gap gap);

/*
 * One of its gaps, or GAP_NONE.  `only` may be GAP_NONE for any, and `snapshot` NULL for a
 * new one.
 */
extern Gap gap_find(const Definition *def, Gap only, Snapshot snapshot);
extern void gap_clear(const Definition *def, Gap only, Snapshot snapshot);

/* A sentence that says what happened. */
extern const char *gap_cause(Gap gap);

/* Raises an error unless `gap` is GAP_NONE. */
extern void gap_refuse(const Definition *def, Gap gap);

/* Raises one if the snapshot may show rows that a statement has not yet passed to the view. */
extern void gap_refuse_open_writes(const Definition *def, Oid root, int events, Snapshot snapshot);

/*
 * Both for a view with a target, which is also refused while its source lacks
 * our triggers.  A live view calls it, with its inbox, only when it cannot be read.
 */
extern void gap_check_target(Oid gaps, Snapshot snapshot);

/* Marks all of a live view's groups stale, and no other view's. */
extern void gap_mark_stale(const Definition *def);

#endif
