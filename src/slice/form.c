/*
 * form.c
 *    The ways to part a query into a body that is stored, and a final step that readers run.
 *
 * The body is one level of the query, less its ORDER BY and LIMIT, or that level's
 * partial aggregates.  The levels are the query, and the subquery that is all that it reads.
 * Or it is the partial aggregates of all the innermost levels that group, wherever they are.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "catalog/pg_operator.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "base/subtransaction.h"
#include "slice/expand.h"
#include "slice/form.h"
#include "slice/harmless.h"
#include "slice/path.h"
#include "slice/trace.h"
#include "split/splitter.h"
#include "split/template.h"

/* Each key that is tried has the query planned for it. */
#define MAX_KEYED_TABLES 3
#define MAX_TRIED_COLUMNS 12
#define MAX_BRANCH_KEYS 5

typedef struct Attempt
{
	const Definition *def;
	Query *final;
	Query *level;
	int least; /* for split_several() */
	Form *form;
} Attempt;

typedef struct Sized
{
	Mention *mention;
	double rows;
} Sized;

static bool
is_sorted_by(const Query *level, const TargetEntry *column)
{
	return column->ressortgroupref != 0 &&
		   get_sortgroupref_clause_noerr(column->ressortgroupref, level->sortClause) != NULL;
}

/* Replaces a level by what is left to do with its stored rows.  NULL if they cannot be stored. */
static Form *
store_rows(Query *final, Query *level, bool stores_limited)
{
	Form *form = palloc0(sizeof(Form));
	Query *rows = copyObject(level);
	Query reader = {T_Query, .commandType = CMD_SELECT, .canSetTag = true,
					.sortClause = level->sortClause};
	RangeTblRef *from = makeNode(RangeTblRef);
	List *dropped = NIL;
	List *kept = NIL;

	if (!stores_limited)
	{
		driver_flatten_joins(rows);
		driver_rebuild_joins(rows);
		reader.limitCount = rows->limitCount;
		reader.limitOffset = rows->limitOffset;
		reader.limitOption = rows->limitOption;
		rows->limitCount = rows->limitOffset = NULL;
		rows->limitOption = LIMIT_OPTION_COUNT;
		rows->sortClause = rows->hasDistinctOn ? rows->sortClause : NIL;
	}

	/*
	 * The keys of a window or a group may not be among the results, and can still cut them up.
	 * But DISTINCT would then cover them too.
	 */
	foreach_node (TargetEntry, entry, rows->targetList)
		if (entry->resjunk && !is_sorted_by(level, entry))
			dropped = lappend(dropped, entry);
		else
			kept = lappend(kept, entry);
	foreach_ptr (TargetEntry, column, rows->targetList = list_concat_copy(kept, dropped))
	{
		TargetEntry *read = flatCopyTargetEntry(column);

		read->resno = column->resno = foreach_current_index(column) + 1;
		read->expr = (Expr *) makeVarFromTargetEntry(1, column);
		read->ressortgroupref = is_sorted_by(level, column) ? column->ressortgroupref : 0;
		column->resjunk = column->resno > list_length(kept) && rows->distinctClause != NIL &&
						  !rows->hasDistinctOn;
		column->resname = psprintf("value_%d", column->resno);
		if (column->resno > list_length(kept))
			continue;
		if (get_typtype(exprType((Node *) column->expr)) == TYPTYPE_PSEUDO)
			return NULL;
		reader.targetList = lappend(reader.targetList, read);
		form->names = lappend(form->names, column->resname);
	}

	from->rtindex = 1;
	reader.rtable = list_make1(makeNode(RangeTblEntry));
	reader.jointree = makeFromExpr(list_make1(from), NULL);
	*level = reader;
	form->split = palloc(sizeof(Split));
	*form->split = (Split){.final = final, .level = level, .totals = 1};
	form->rows = expand_reparse(rows);
	form->nkeyable = stores_limited ? 0 : count_nonjunk_tlist_entries(rows->targetList);
	form->takes_more = !split_aggregates(rows) && !rows->setOperations && !rows->distinctClause &&
					   !rows->hasWindowFuncs;
	form->only_orders = level == final;
	return form;
}

Query *
form_body(const Form *form, List *keys, bool *is_finer)
{
	Query *rows = copyObject(form->rows);
	List *aliases = NIL;
	List *columns = NIL;
	List *keyed = NIL;
	Query *body;
	ListCell *cell;

	if (keys != NIL)
	{
		driver_flatten_joins(rows);
		driver_rebuild_joins(rows);
	}
	*is_finer = false;
	foreach_ptr (Expr, expr, keys)
	{
		TargetEntry *key = tlist_member(expr, rows->targetList);

		if (key == NULL)
		{
			Assert(form->takes_more);
			key = makeTargetEntry(expr, list_length(rows->targetList) + 1, NULL, false);
			rows->targetList = lappend(rows->targetList, key);
			if (form->split->block != NULL)
				rows->groupClause =
					lappend(rows->groupClause, split_group_by(key, rows->targetList));
		}
		*is_finer |= key->resno > list_length(form->names);
		keyed = lappend_int(keyed, key->resno);
	}

	/* The totals are summed from columns that must stay together, so such keys are repeated. */
	foreach (cell, keyed)
		columns = lappend(
			columns, *is_finer ? psprintf("s.c%d AS slice_%d", lfirst_int(cell),
										  foreach_current_index(cell) + 1)
							   : psprintf("s.c%d AS %s", lfirst_int(cell),
										  (char *) list_nth(form->names, lfirst_int(cell) - 1)));
	for (int i = 1; i <= count_nonjunk_tlist_entries(rows->targetList); i++)
	{
		aliases = lappend(aliases, psprintf("c%d", i));
		if (i <= list_length(form->names) && (*is_finer || !list_member_int(keyed, i)))
			columns = lappend(
				columns,
				psprintf(
					"s.c%d%s AS %s", i,
					bms_is_member(i, form->undomained)
						? psprintf("::%s",
								   sql_type_name(
									   getBaseType(exprType(
										   (Node *) get_tle_by_resno(rows->targetList, i)->expr)),
									   -1))
						: "",
					(char *) list_nth(form->names, i - 1)));
	}
	body = sql_parse_select(psprintf("SELECT %s FROM (%s) AS s %s", sql_join(columns, ", "),
									 sql_query_text(rows),
									 aliases ? psprintf("(%s)", sql_join(aliases, ", ")) : ""));

	/* The planner would tell a subquery that has a WITH nothing of the order and limit above it. */
	if (rows->cteList == NIL)
		return body;
	rows = linitial_node(RangeTblEntry, body->rtable)->subquery;
	body->cteList = rows->cteList;
	body->hasRecursive = rows->hasRecursive;
	rows->cteList = NIL;
	return expand_reparse(body);
}

/* The place among the mentions of the first table that has this column as its own; -1 if none. */
static int
root_of(const Form *form, Node *key)
{
	bool is_finer;

	if (!OidIsValid(harmless_carrier(exprType(key))) ||
		(type_is_collatable(exprType(key)) && !OidIsValid(exprCollation(key))))
		return -1;
	foreach_ptr (Mention, mention,
				 trace_query(NULL, form_body(form, list_make1(key), &is_finer), 1)->mentions)
		if (mention->needs_condition[0])
			return foreach_current_index(mention);
	return -1;
}

static Node *
column_of(const Mention *mention, AttrNumber attnum)
{
	Oid type;
	int32 typmod;
	Oid collation;

	get_atttypetypmodcoll(mention->relid, attnum, &type, &typmod, &collation);
	return (Node *) makeVar(mention->index, attnum, type, typmod, collation, 0);
}

/* Its unique keys, the first columns of its other indexes, and what it is joined by. */
static List *
keys_of_table(const Mention *mention)
{
	Relation table = table_open(mention->relid, AccessShareLock);
	List *keys = NIL;

	foreach_oid (indexid, RelationGetIndexList(table))
	{
		Relation index = index_open(indexid, AccessShareLock);
		Form_pg_index row = index->rd_index;
		List *columns = NIL;

		for (int i = 0; i < Min(row->indnkeyatts, MAX_SLICE_KEYS) && row->indkey.values[i] > 0 &&
						index->rd_rel->relam == BTREE_AM_OID;
			 i++)
		{
			columns = lappend(list_copy(columns), column_of(mention, row->indkey.values[i]));
			if (i == 0 || row->indisunique)
				keys = lappend(keys, columns);
		}
		index_close(index, AccessShareLock);
	}
	table_close(table, NoLock);

	foreach_ptr (Match, match, mention->matches)
	{
		Var *own = (Var *) trace_bare(match->own);

		if (IsA(own, Var))
			keys = lappend(keys, list_make1(column_of(mention, own->varattno)));
	}
	return keys;
}

static int
compare_sizes(const ListCell *a, const ListCell *b)
{
	const Sized *first = lfirst(a);
	const Sized *second = lfirst(b);

	return first->rows != second->rows ? (first->rows < second->rows ? 1 : -1)
									   : (first->mention->relid > second->mention->relid) -
											 (first->mention->relid < second->mention->relid);
}

static List *
hidden_keys(Query *rows)
{
	Trace *trace = trace_query(NULL, rows, 0);
	List *tables = NIL;
	List *keys = NIL;
	ListCell *cell;

	foreach_ptr (Mention, mention, trace->mentions)
	{
		Sized table = {mention};

		if (table.mention->level != trace->query)
			continue;
		table.rows = path_table_rows(table.mention->relid);
		tables = lappend(tables, memcpy(palloc(sizeof(Sized)), &table, sizeof(Sized)));
	}
	list_sort(tables, compare_sizes);
	foreach_ptr (Sized, sized, list_truncate(tables, MAX_KEYED_TABLES))
		keys = list_concat(keys, keys_of_table(sized->mention));

	/* Of a subquery or a live view, only the outputs can be had. */
	for (int i = 1; i <= list_length(rows->rtable) && list_length(keys) < 2 * MAX_TRIED_COLUMNS;
		 i++)
	{
		RangeTblEntry *rte = rt_fetch(i, rows->rtable);
		List *names;
		List *columns = NIL;

		if (rte->rtekind == RTE_SUBQUERY || rte->rtekind == RTE_CTE || rte->relkind == RELKIND_VIEW)
			compat_expand_rte(rte, i, &names, &columns);
		foreach (cell, list_truncate(columns, MAX_TRIED_COLUMNS))
			keys = lappend(keys, list_make1(lfirst(cell)));
	}
	return keys;
}

static List *
keys_to_try(const Form *form)
{
	Query *rows = copyObject(form->rows);
	List *singles = NIL;
	List *roots = NIL;
	List *keys = NIL;
	ListCell *cell;

	driver_flatten_joins(rows);
	foreach (cell, form->takes_more ? list_concat_unique(NIL, hidden_keys(rows)) : NIL)
	{
		bool usable = true;

		foreach_ptr (Node, column, (List *) lfirst(cell))
			usable = usable && root_of(form, column) >= 0;
		if (usable)
			keys = lappend(keys, lfirst(cell));
	}

	/* Each output alone, and together with those of the same table. */
	for (int i = 0; i < form->nkeyable && list_length(singles) < MAX_TRIED_COLUMNS; i++)
	{
		Node *key = (Node *) list_nth_node(TargetEntry, rows->targetList, i)->expr;
		int root = list_member(singles, key) ? -1 : root_of(form, key);
		List *together = NIL;

		if (root < 0)
			continue;
		singles = lappend(singles, key);
		roots = lappend_int(roots, root);
		foreach (cell, singles)
			if (list_nth_int(roots, foreach_current_index(cell)) == root)
				together = lappend(together, lfirst(cell));
		keys = list_append_unique(keys, list_make1(key));
		if (list_length(together) <= MAX_SLICE_KEYS)
			keys = list_append_unique(keys, together);
	}
	return keys;
}

static void
check_null(void *type)
{
	domain_check((Datum) 0, true, *(Oid *) type, NULL, NULL);
}

/* An outer join can make a domain NULL, which a restore would refuse.  It cannot be a key then. */
static Form *
let_nulls_pass(Form *form)
{
	Query *rows = copyObject(form->rows);

	compat_flatten_group_exprs(rows);
	foreach_ptr (TargetEntry, read, form->split->level->targetList)
	{
		Oid type = exprType((Node *) read->expr);

		if (get_typtype(type) != TYPTYPE_DOMAIN || subtransaction_try(check_null, &type) == NULL ||
			(read->resno <= form->nkeyable &&
			 root_of(form, (Node *) get_tle_by_resno(rows->targetList, read->resno)->expr) >= 0))
			continue;
		form->undomained = bms_add_member(form->undomained, read->resno);
		castNode(Var, read->expr)->vartype = getBaseType(type);
		read->expr = (Expr *) lift_to_domain((Node *) read->expr, type);
	}
	return form;
}

/* What it is sorted by may have a type that no table can.  Then each row's place is stored. */
Form *
form_whole(Query *query)
{
	Query *final = copyObject(query);
	Form *form = store_rows(final, final, true);

	if (form == NULL)
	{
		final = sql_parse_select(
			psprintf("SELECT * FROM (%s) AS s ORDER BY pg_catalog.row_number() OVER ()",
					 sql_query_text(query)));
		form = store_rows(final, final, true);
	}
	if (form == NULL)
		split_refuse("a result of a pseudo-type", "No view can have such a column.",
					 "Name the fields of the row, or cast it.");
	return let_nulls_pass(form);
}

/* A row sorts as its fields do, and they can be stored. */
static void
sort_by_fields(Query *level)
{
	List *clauses = NIL;

	foreach_ptr (SortGroupClause, clause, level->sortClause)
	{
		Node *key = get_sortgroupclause_expr(clause, level->targetList);
		bool is_row = exprType(key) == RECORDOID && IsA(key, RowExpr) &&
					  !list_member(level->distinctClause, clause) &&
					  (clause->sortop == RECORD_LT_OP || clause->sortop == RECORD_GT_OP);

		if (!is_row)
			clauses = lappend(clauses, clause);
		foreach_ptr (Expr, field, is_row ? ((RowExpr *) key)->args : NIL)
		{
			level->targetList =
				lappend(level->targetList,
						makeTargetEntry(field, list_length(level->targetList) + 1, NULL, true));
			clauses = lappend(clauses, split_group_by(llast(level->targetList), level->targetList));
			if ((llast_node(SortGroupClause, clauses)->nulls_first =
					 clause->sortop == RECORD_GT_OP))
				llast_node(SortGroupClause, clauses)->sortop =
					get_commutator(llast_node(SortGroupClause, clauses)->sortop);
		}
	}
	level->sortClause = clauses;
}

static void
try_rows(void *arg)
{
	Attempt *attempt = arg;
	Query *level = attempt->level;

	if (checkExprHasSubLink(level->limitCount) || checkExprHasSubLink(level->limitOffset))
		return;
	if (level->groupingSets == NIL)
		sort_by_fields(level);
	if ((attempt->form = store_rows(attempt->final, level, false)) != NULL)
		let_nulls_pass(attempt->form);
}

static void
try_totals(void *arg)
{
	Attempt *attempt = arg;
	Query *level = attempt->level;
	Split *split = level == NULL ? split_several(attempt->def, attempt->final, attempt->least)
				   : split_may_group(level) ? split_joined(attempt->def, attempt->final, level)
											: NULL;

	/* The query would not fail on a subquery that it skips. */
	if (split == NULL || (split->may_skip && harmless_may_fail((Node *) split->block)))
		return;
	split->block = expand_reparse(split->block);
	split->columns = stored_columns_of(split->block);

	attempt->form = palloc(sizeof(Form));
	*attempt->form =
		(Form){split, copyObject(split->block),
			   .nkeyable = stored_column_find(split->columns, STORED_ROWS, 0), .takes_more = true,
			   .only_orders = level != NULL && level == attempt->final && !split->regroups &&
							  !level->hasWindowFuncs && level->jointree->quals == NULL};
	foreach_ptr (StoredColumn, column, split->columns)
		attempt->form->names = lappend(attempt->form->names, stored_column_name(column));
}

/* NULL if the query cannot be parted so. */
static Form *
attempt_form(void (*try)(void *arg), Attempt *attempt)
{
	ErrorData *error = subtransaction_try(try, attempt);

	if (error != NULL)
		split_require_refusal(error);
	return error ? NULL : attempt->form;
}

List *
form_branches(const Form *form)
{
	Query *rows = linitial_node(RangeTblEntry, form->rows->rtable)->subquery;
	List *branches = rows->setOperations ? NIL : list_make1(rows);

	foreach_node (RangeTblEntry, rte, rows->setOperations ? rows->rtable : NIL)
		branches = lappend(branches, rte->subquery);
	return branches;
}

/* The nth of a branch's columns that could be a key, or its last; of `like`'s type unless NULL. */
static Node *
branch_key(Query *branch, int n, Node *like)
{
	Node *found = like ? (Node *) makeNullConst(exprType(like), -1, exprCollation(like)) : NULL;
	ListCell *cell;

	foreach (cell, list_concat_unique(NIL, hidden_keys(branch)))
	{
		Node *column = linitial(lfirst(cell));
		Node *key = template_cast(column, getBaseType(exprType(column)), -1);

		if (list_length(lfirst(cell)) > 1 ||
			(like != NULL &&
			 (exprType(key) != exprType(like) || exprCollation(key) != exprCollation(like))))
			continue;
		found = key;
		if (n-- == 0)
			return key;
	}
	return like ? found : NULL;
}

/*
 * A copy whose union has a further column, to slice it by; NULL if there is no nth way.  Each
 * branch has its own meaning for it, since a slice need not be about one thing.
 */
static Form *
with_branch_keys(const Form *several, int n)
{
	Form *form = memcpy(palloc(sizeof(Form)), several, sizeof(Form));
	Node *first = NULL;

	form->rows = copyObject(form->rows);
	foreach_ptr (Query, branch, form_branches(form))
	{
		Node *key = branch_key(branch, n, first);

		if (key == NULL)
			return NULL;
		first = first ? first : key;
		branch->targetList = lappend(
			branch->targetList,
			makeTargetEntry((Expr *) key, list_length(branch->targetList) + 1, "slice", false));
	}
	form->rows = expand_reparse(form->rows);
	first = (Node *) makeVarFromTargetEntry(
		1, llast(linitial_node(RangeTblEntry, form->rows->rtable)->subquery->targetList));
	form->keys = root_of(form, first) >= 0 ? list_make1(list_make1(first)) : NIL;
	form->depth = -1 - n;
	return form;
}

List *
form_list(const Definition *def, Query *query)
{
	List *forms = NIL;
	bool goes_deeper = true;
	bool has_totals = false;
	Form *several;
	Form *form;

	for (int depth = 0; goes_deeper; depth++)
		for (int totals = 0; totals < 2; totals++)
		{
			Attempt attempt = {def, copyObject(query)};

			split_absorb_subquery(attempt.level = attempt.final);
			for (int i = 0; i < depth; i++)
				split_absorb_subquery(attempt.level = split_only_subquery(attempt.level)->subquery);
			goes_deeper = split_only_subquery(attempt.level) != NULL;

			form = attempt_form(totals ? try_totals : try_rows, &attempt);
			has_totals = totals && form != NULL;
			if (form == NULL)
				continue;
			form->depth = depth;
			form->keys = keys_to_try(form);
			forms = lappend(forms, form);
		}

	/* If the deepest of those has totals, they are those of one level that could be found. */
	several =
		attempt_form(try_totals, &(Attempt){def, copyObject(query), .least = has_totals ? 2 : 1});
	for (int n = 0;
		 several != NULL && n < MAX_BRANCH_KEYS && (form = with_branch_keys(several, n)) != NULL;
		 n++)
		forms = lappend(forms, form);
	return forms;
}
