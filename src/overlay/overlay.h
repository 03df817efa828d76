/*
 * overlay.h
 *    Reading a table some of whose keys are out of date.
 *
 *    SELECT ... FROM stored AS t WHERE matview_ch.overlaid('provider', t.key_1, t.key_2)
 *
 * is planned as the table alone would be, with its indexes and statistics.  A custom
 * scan above the table's own then leaves out the rows of the *touched* keys, and
 * puts a provider's *fresh* rows in their place, in order if the plan relies on one.
 * A key may have any number of rows, and a table without key columns has one key.
 *
 * Of a reader's conditions, only an index's and those that compare keys ever meet a
 * row that is out of date.  All of them are checked on fresh rows, so a provider may
 * give more than it is asked for.  Like an index's, they are judged throughout a pass
 * under the settings that it began with.
 */
#ifndef MATVIEW_CH_OVERLAY_H
#define MATVIEW_CH_OVERLAY_H

#include "commands/explain.h"
#include "nodes/execnodes.h"
#include "utils/tuplestore.h"

#include "overlay/key_walk.h"

/* One place where a statement reads the table. */
typedef struct OverlayScan
{
	EState *estate; /* its es_snapshot is the one to read under */
	Relation table;
	Oid reader; /* whose privileges on the table were checked: a view's owner, or the user */
	Bitmapset *columns; /* the numbers of those that are read; the others may be left NULL */
	bool may_stop;		/* the reader may want only the first rows */
	KeyOrder *order;	/* in which next() must give rows */
	int norder;
	void *state; /* the provider's */

	/*
	 * Only keys that meet all of these matter in this pass.  They are made of AND, OR,
	 * NOT, IS NULL and B-tree comparisons with constants.  Var 1.n is the nth key.
	 */
	List *conditions;

	/* What start() finds.  Each is NULL or false until it says otherwise. */
	const KeySet *touched;
	bool everything;	   /* every key is touched, so the table is not scanned */
	Tuplestorestate *rows; /* the fresh rows, in any order.  The overlay ends it */

	/*
	 * For a table with one row for each key, start() may give an invalid address for each touched
	 * key.  If `met_all` is set by the first next(), each key that has a row has its address.
	 */
	ItemPointer addresses;
	bool met_all;
} OverlayScan;

typedef struct OverlayProvider
{
	const char *name;

	/*
	 * For how many outer rows of a join it would rather be asked about their keys alone.
	 * After these it is asked once more, and its rows are kept for the statement.
	 */
	int lookups;

	/* If not, parallel workers get its answer from the leader. */
	bool runs_in_workers;

	/* When planning: the table's keys, as planned expressions on varno 1, or an error. */
	List *(*keys)(Oid table);

	/* As the statement starts, in its memory: checks the reader, and sets `state`. */
	void (*open)(OverlayScan *scan);

	/* Starts a pass, as the reader.  What it allocates lasts until the next pass. */
	void (*start)(OverlayScan *scan);

	/*
	 * The rest are optional.  If start() gave no `rows`, this fills the values of a cleared
	 * slot of the table's type, which must last until the next call.  False after the last.
	 */
	bool (*next)(OverlayScan *scan, TupleTableSlot *slot);

	/*
	 * A value of the first key in `order`, if it is passed by value, before which about so many
	 * unmerged rows come; false if there is none.  A reader who may stop then starts with a pass
	 * for those keys alone, for which the provider must give no more rows than it is asked for.
	 */
	bool (*horizon)(OverlayScan *scan, int64 rows, Datum *value);

	/* Releases what a pass holds besides memory.  `touched` must stay as it is. */
	void (*finish)(OverlayScan *scan);

	/* Adds properties to EXPLAIN ANALYZE. */
	void (*explain)(OverlayScan *scan, struct ExplainState *es);
} OverlayProvider;

/* From _PG_init(): first this, then each provider. */
extern void overlay_init(void);
extern void overlay_register(const OverlayProvider *provider);

/*
 * The condition to put on the table.  `keys` is the text of its keys, with commas between.
 * Add matview_ch.without_workers() if the provider's queries are not parallel safe, since
 * even the leader must then not be in parallel mode.
 */
extern char *overlay_sql(const OverlayProvider *provider, const char *alias, const char *keys);

/* For start(): conditions of the same kind on the other columns, as Vars of the table. */
extern List *overlay_other_conditions(OverlayScan *scan);

/* Those that mean the same under a view's settings as under the reader's, as one expression. */
extern Node *overlay_immutable(List *conditions);

/* The planner support of overlaid(), whose call also loads this library in time. */
extern Node *overlay_support(Node *request);

#endif
