/*
 * log.h
 *    Logging a table's changes for the sliced views that read it.
 */
#ifndef MATVIEW_CH_CAPTURE_LOG_H
#define MATVIEW_CH_CAPTURE_LOG_H

#include "capture/block.h"
#include "definition/cache.h"
#include "definition/definition.h"

/* A CacheBuilder for a list of what they log of a source, which is locked.  It locks no other. */
extern void *log_prepare(CacheEntry *entry, Oid source);

/* These take such lists.  A statement has old rows, new ones or both. */
extern void log_changes(List *loggers, BlockReader *reader, Tuplestorestate *old,
						Tuplestorestate *new);
extern void log_block(List *loggers, RowBlock *block);

/* For rows that came or went unseen: has the sliced views of a table or live view refilled. */
extern void log_everything(Oid input);

#endif
