/*
 * unmerged.h
 *    What one statement sees in a live view's inbox.
 */
#ifndef MATVIEW_CH_TOTALS_UNMERGED_H
#define MATVIEW_CH_TOTALS_UNMERGED_H

#include "totals/row_groups.h"

/*
 * The rows by group, for as long as the statement lasts; NULL if work_mem cannot
 * hold that.  If keys->everything is set, the rest means nothing.
 */
extern const RowGroups *unmerged_rows(EState *estate, const Rollup *rollup);

/* Their keys, as a value of type key_set that is good for this statement; NULL for none. */
extern struct varlena *unmerged_keys(EState *estate, const Rollup *rollup);

/* The set in such a value.  It must have the key types of `alike`, which may be used for it. */
extern const KeySet *unmerged_keys_open(const struct varlena *value, KeySet *alike);

/* A value of the same type, which shows that it was read with this role's rights. */
extern struct varlena *unmerged_pass(Oid owner);
extern bool unmerged_is_pass_of(const struct varlena *value, Oid owner);

#endif
