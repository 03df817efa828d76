/*
 * key_scan.h
 *    Finding a key's rows in a table.
 */
#ifndef MATVIEW_CH_KEY_SCAN_H
#define MATVIEW_CH_KEY_SCAN_H

#include "executor/tuptable.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"

typedef struct KeyScan KeyScan;

/* By a B-tree that starts with the keys; with no keys, all rows are found.  The table is locked. */
extern KeyScan *key_scan_begin(Oid table, Oid index, int nkeys, Snapshot snapshot);
extern void key_scan_seek(KeyScan *scan, const Datum *values, const bool *nulls);

/* NULL after the key's last row. */
extern TupleTableSlot *key_scan_next(KeyScan *scan);

/* Instead of those two: the row at an address, if that is valid. */
extern TupleTableSlot *key_scan_fetch(KeyScan *scan, ItemPointer address);
extern void key_scan_end(KeyScan *scan);

#endif
