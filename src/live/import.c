/*
 * import.c
 *    Giving a live view totals that were computed elsewhere.
 *
 * They come as rows of the view, from which we work back to the stored columns.
 * Those that cannot be told are unknown.  A count that the view does not show is
 * guessed, and the definition says so, lest a later query depend on its being right.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/varlena.h"

#include "aggregate/state.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "capture/capture.h"
#include "capture/feed.h"
#include "capture/log.h"
#include "definition/expression.h"
#include "live/live.h"
#include "split/published.h"
#include "split/stored.h"
#include "totals/jobs.h"
#include "totals/rollup.h"
#include "view/tuning.h"

typedef struct Import
{
	const Definition *def;
	Rollup *rollup;
	char **values;		/* as SQL on the given row, by stored position; NULL if unknown */
	char **means;		/* the average that was given for a sum */
	Bitmapset *guessed; /* positions */
} Import;

static Node *
stored_form(const Import *import, AttrNumber attnum)
{
	return published_to_stored(
		import->def,
		(Node *) makeVar(1, attnum, get_atttype(import->def->relid, attnum), -1, InvalidOid, 0),
		"history");
}

static StoredColumn *
column_at(const Import *import, int position)
{
	return list_nth(import->rollup->columns, position);
}

/* The stored positions that one of the view's columns is computed from. */
static List *
positions_read(const Import *import, AttrNumber attnum)
{
	List *positions = NIL;

	foreach_node (Var, var, pull_vars_of_level(stored_form(import, attnum), 0))
		if (var->varattno <= import->rollup->ncolumns)
			positions = list_append_unique_int(positions, var->varattno - 1);
	return positions;
}

static bool
is_call_of(Expr *expr, const char *aggregate)
{
	return IsA(expr, Aggref) &&
		   get_func_namespace(((Aggref *) expr)->aggfnoid) == PG_CATALOG_NAMESPACE &&
		   strcmp(get_func_name(((Aggref *) expr)->aggfnoid), aggregate) == 0;
}

static void
take_column(Import *import, const TargetEntry *written)
{
	char *value = psprintf("given.%s", quote_identifier(written->resname));
	Node *stored = strip_implicit_coercions(stored_form(import, written->resno));

	foreach_int (position, positions_read(import, written->resno))
	{
		StoredKind kind = column_at(import, position)->kind;

		if (IsA(stored, Var) || (kind == STORED_SUM && is_call_of(written->expr, "sum")))
			import->values[position] = value;
		else if (kind == STORED_SUM && is_call_of(written->expr, "avg"))
			import->means[position] = value;
	}
}

/* What goes with a sum: its count, its peak, and the sum itself if only its average came. */
static void
complete_sum(Import *import, int sum)
{
	const Measure *measure = &import->rollup->measures[sum];
	char *rows = import->values[import->rollup->nkeys];
	char **count = &import->values[measure->count];
	char *mean = import->means[sum];
	char *value = import->values[sum];

	if (value == NULL && mean == NULL)
		return;
	if (*count == NULL && value != NULL && mean != NULL)
		*count = psprintf(
			"CASE WHEN %1$s IS NULL THEN 0 ELSE coalesce(round(%1$s::numeric / nullif(%2$s::numeric, 0)), %3$s) END",
			value, mean, rows);
	else if (*count == NULL)
	{
		if (value == NULL && bms_is_member(import->rollup->nkeys, import->guessed))
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot add averages to live view \"%s\" without their counts",
					   import->def->name),
				errdetail("They could not be combined with rows that come later."),
				errhint(
					"Give the view a count(*), and supply that too; 1 will do if it is not known."));
		*count = psprintf("CASE WHEN %s IS NULL THEN 0 ELSE %s END", value ? value : mean, rows);
		import->guessed = bms_add_member(import->guessed, measure->count);
	}
	if (value == NULL)
		import->values[sum] = psprintf("(%s * %s)", mean, *count);
	if (measure->peak >= 0)
		import->values[measure->peak] = psprintf("abs(%s)", import->values[sum]);
}

/* A column that is given must be kept, and one that is not must not show a guess. */
static void
check_column(const Import *import, const TargetEntry *written, bool is_given)
{
	bool is_known = true;
	bool is_guess = false;
	bool has_key = false;

	foreach_int (position, positions_read(import, written->resno))
	{
		is_known &= import->values[position] != NULL;
		is_guess |= bms_is_member(position, import->guessed);
		has_key |= position < import->rollup->nkeys;
	}
	if (is_given && !is_known)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot add history to column \"%s\" of live view \"%s\"", written->resname,
					   import->def->name),
				errdetail("What the view stores for it cannot be told from its value."),
				errhint("Leave it out, and it will be NULL in these groups."));
	if (!is_given && (is_known ? is_guess : has_key))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("the totals for live view \"%s\" lack column \"%s\"", import->def->name,
					   written->resname),
				is_known ? errdetail("It says how many rows or values the totals stand for.") : 0,
				errhint("Select it too."));
}

static void
work_back(Import *import, Query *totals)
{
	Query *query = view_require_query(import->def);
	int nkeys = import->rollup->nkeys;
	List *given = NIL;

	foreach_ptr (TargetEntry, column, totals->targetList)
	{
		AttrNumber attnum = column->resjunk ? 0 : get_attnum(import->def->relid, column->resname);

		if (!column->resjunk && attnum <= 0)
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("live view \"%s\" has no column \"%s\"", import->def->name, column->resname),
				errhint("Columns are matched by name. Use AS in the query."));
		if (!column->resjunk)
			take_column(import, get_tle_by_resno(query->targetList, attnum));
		given = lappend_int(given, attnum);
	}
	if (import->values[nkeys] == NULL)
	{
		import->values[nkeys] = "1";
		import->guessed = bms_make_singleton(nkeys);
	}
	for (int i = 0; i < import->rollup->ncolumns; i++)
		if (column_at(import, i)->kind == STORED_SUM)
			complete_sum(import, i);
	foreach_node (TargetEntry, entry, query->targetList)
		if (!entry->resjunk)
			check_column(import, entry, list_member_int(given, entry->resno));
}

/*
 * For the groups that a view gains, while its roll-ups need them.  Unlogged, it is not
 * published.
 */
static char *
create_gains(const Rollup *rollup)
{
	char *gains = definition_part_sql(rollup->def, PART_PRESENT);

	sql_run("CREATE UNLOGGED TABLE %s (LIKE %s) USING heap", gains,
			sql_relation_name(rollup->rows));
	return gains;
}

/* A state that does not fit would fail only at its group's next row, and every merge with it. */
static void
check_states(const Rollup *rollup, const char *gains)
{
	foreach_ptr (StoredColumn, column, rollup->columns)
	{
		StateAggregateInfo info;

		if (column->kind == STORED_STATE && IsA(column->expr, Aggref) &&
			state_describe_aggregate(((Aggref *) column->expr)->aggfnoid, &info))
			sql_run_at(GetLatestSnapshot(),
					   "SELECT FROM %1$s AS g, LATERAL (VALUES (g.%3$s), "
					   "((SELECT %3$s FROM %2$s WHERE %3$s IS NOT NULL LIMIT 1))) AS pair (state) "
					   "GROUP BY g.ctid HAVING matview_ch.%4$sMergeState(state) IS NULL",
					   gains, sql_relation_name(rollup->rows), stored_column_name(column),
					   info.name);
	}
}

static void
insert_groups(const Import *import, Query *totals)
{
	char *gains = create_gains(import->rollup);
	List *values = NIL;
	List *unknown = NIL;
	OwnerContext context;
	uint64 given;
	uint64 added;

	for (int i = 0; i < import->rollup->ncolumns; i++)
	{
		if (import->values[i] == NULL && i < import->rollup->nkeys)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg(
					"cannot add history to live view \"%s\", which does not show all of its keys",
					import->def->name),
				errhint("Select each expression of its GROUP BY as it is."));
		values =
			lappend(values, psprintf("(%s)::%s", import->values[i] ? import->values[i] : "NULL",
									 sql_type_name(exprType(column_at(import, i)->expr), -1)));
		if (import->values[i] == NULL)
			unknown = lappend(unknown, psprintf("%d", i + 1));
	}
	owner_enter(&context, import->def->owner, list_make1(owner_empty_search_path()));
	given =
		sql_run_at(GetLatestSnapshot(),
				   "INSERT INTO %s SELECT %s, nullif('{%s}'::int2[], '{}') FROM (%s) AS given",
				   gains, sql_join(values, ", "), sql_join(unknown, ","), sql_query_text(totals));
	check_states(import->rollup, gains);
	added = sql_run_at(GetLatestSnapshot(),
					   "INSERT INTO %s SELECT * FROM %s WHERE rows > 0 ON CONFLICT DO NOTHING",
					   sql_relation_name(import->rollup->rows), gains);
	owner_leave(&context);
	if (added < given)
		ereport(
			ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
			errmsg("some of these totals cannot be added to live view \"%s\"", import->def->name),
			errdetail(
				"Each must be of a group that the view does not have yet, and count at least one row."),
			errhint("Select only the totals from before the source's first rows, each once."));
}

/* The roll-ups add what their upstream has gained.  Their own history may be nowhere else. */
static void
pass_on(const Definition *def)
{
	Feed *feed = feed_open_any(def->relid);

	check_stack_depth();
	foreach_oid (consumer, feed ? feed->downstream : NIL)
	{
		Definition *reader = definition_require(consumer, AccessShareLock);
		Rollup *rollup = live_lock(reader, true);
		Query *block = rollup_block_where(rollup, NULL);
		OwnerContext context;
		char *gains;

		definition_enter(&context, reader);
		gains = create_gains(rollup);
		linitial_node(RangeTblEntry, block->rtable)->relid = definition_part(def, PART_PRESENT);
		sql_run_at(GetLatestSnapshot(), "INSERT INTO %s %s", gains, sql_query_text(block));
		live_add_groups(reader, psprintf("TABLE %s", gains));
		pass_on(reader);
		owner_leave(&context);
	}
	definition_drop_part(def, PART_PRESENT);
	log_everything(def->relid);
	tuning_notify(def);
}

static List *
guesses_of(const Definition *def)
{
	const char *text = definition_option(def, OPTION_GUESSED);
	List *names = NIL;

	return text != NULL && SplitGUCList(pstrdup(text), ',', &names) ? names : NIL;
}

/* Does this level of a final step, whose totals are `varno`, read that column of theirs? */
static bool
reads_total(Query *level, int varno, AttrNumber attnum)
{
	foreach_node (
		Var, var,
		pull_vars_of_level(
			(Node *) list_make3(level->targetList, level->jointree, level->havingQual), 0))
		if ((int) var->varno == varno && var->varattno == attnum)
			return true;
	return false;
}

/* An average that was given makes the count behind it as good as known. */
static void
note_guesses(Definition *def, Import *import)
{
	List *names = guesses_of(def);
	int known = list_length(names);

	for (int i = 0; i < import->rollup->ncolumns; i++)
		if (import->means[i] != NULL)
			import->guessed = bms_del_member(import->guessed, import->rollup->measures[i].count);
	for (int i = -1; (i = bms_next_member(import->guessed, i)) >= 0;)
	{
		char *name = stored_column_name(column_at(import, i));
		bool is_noted = false;
		ListCell *cell;

		if (reads_total(expression_unfiltered_query(def), 1, i + 1))
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg(
					"cannot add history to live view \"%s\", which uses a count that it does not show",
					def->name),
				errhint("Give the view a column for that count, and select it too."));
		foreach (cell, names)
			is_noted |= strcmp(lfirst(cell), name) == 0;
		if (!is_noted)
			names = lappend(names, name);
	}
	if (list_length(names) == known)
		return;
	definition_set_option(def, OPTION_GUESSED, sql_join(names, ","));
	capture_block_tables(def);
	definition_store(def);
}

void
live_follow_guesses(Definition *def, Oid old_rows, const Split *split, const AttrMap *map)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, guesses_of(def))
	{
		AttrNumber attnum = get_attnum(old_rows, lfirst(cell));
		StoredColumn *column;

		if (attnum > 0 && map != NULL)
			attnum = map->attnums[attnum - 1];
		if (attnum <= 0 || attnum > list_length(split->columns))
			continue;
		column = list_nth(split->columns, attnum - 1);
		if (reads_total(split->level, split->totals, attnum) ||
			(split->copies && column->kind == STORED_ROWS))
			ereport(
				ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("cannot give live view \"%s\" a count or an average that its history lacks",
					   def->name),
				errdetail("add_history() has given it totals without their counts."),
				errhint("Create another view, and give it those totals with their counts."));
		names = lappend(names, stored_column_name(column));
	}
	definition_set_option(def, OPTION_GUESSED, names ? sql_join(names, ",") : NULL);
}

void
live_add_history(Definition *def, Query *totals)
{
	Import import = {def, live_lock(def, true)};

	if (!published_final_step_is(def, FINAL_STEP_ONE_TO_ONE))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot add history to live view \"%s\"", def->name),
			errdetail("Its rows are not one for each stored group."),
			errhint(
				"Use a view that only groups one table, and put the rest in a plain view on top."));
	live_index_keys(def);
	live_merge_all(def);

	/* Groups that have expired must not pass for ones of which the source has no rows. */
	if (OidIsValid(definition_part(def, PART_TTL)) && history_policy(def) != ON_CHANGE_IGNORE)
		live_catch_up(import.rollup, COVERS_MORE);
	import.values = palloc0(sizeof(char *) * import.rollup->ncolumns);
	import.means = palloc0(sizeof(char *) * import.rollup->ncolumns);
	work_back(&import, totals);
	insert_groups(&import, totals);
	pass_on(def);
	note_guesses(def, &import);
}
