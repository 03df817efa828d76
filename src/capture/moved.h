/*
 * moved.h
 *    Rows that MERGE moves to another partition.
 */
#ifndef MATVIEW_CH_MOVED_H
#define MATVIEW_CH_MOVED_H

extern void moved_init(void);

/* For a statement trigger on this table: are all of its inserted rows really such rows? */
extern bool moved_rows_only(Oid relid);

/* Are there such rows among real inserts, given how many are in the UPDATE's transition table? */
extern bool moved_rows_among_inserts(Oid relid, int64 updated);

#endif
