/*
 * candidate.c
 *    The live views of a table, and what their totals mean.
 *
 * Queries that name only the table come here, so nothing that is wrong with a
 * view may make them fail or wait.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteDefine.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "aggregate/state.h"
#include "base/compat.h"
#include "base/foreach.h"
#include "base/keys.h"
#include "base/sql.h"
#include "base/subtransaction.h"
#include "capture/privileges.h"
#include "definition/history.h"
#include "definition/subscribed.h"
#include "definition/tree.h"
#include "definition/triggers.h"
#include "inbox/gap.h"
#include "rewrite/candidate.h"
#include "rewrite/level.h"
#include "slice/harmless.h"
#include "slice/input.h"
#include "split/stored.h"

#define LACKS_PRIVILEGE "Its owner lacks a privilege that it needs."
#define ONLY_ITS_OWN ", and so can serve only its own query."

/* Tables that were lately found to have no views. */
static Oid viewless[64];

ErrorData *
candidate_try(void (*body)(void *arg), void *arg)
{
	ErrorData *error = subtransaction_try(body, arg);

	if (error != NULL && (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION ||
						  error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE))
		ReThrowError(error);
	if (error != NULL)
		elog(DEBUG1, "not using a live view: %s", error->message);
	return error;
}

static Form_pg_class
class_of(Oid relid)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));

	if (tuple == NULL)
		elog(ERROR, "cache lookup failed for relation %u", relid);
	return (Form_pg_class) GETSTRUCT(tuple);
}

bool
candidate_has_identity(Node *expr)
{
	Oid type = type_is_array(exprType(expr)) ? get_element_type(exprType(expr)) : exprType(expr);
	const char *name = IsA(expr, FuncExpr) && ((FuncExpr *) expr)->funcid < FirstGenbkiObjectId
						   ? get_func_name(((FuncExpr *) expr)->funcid)
						   : "";

	return key_equality_is_identity(type, exprCollation(expr)) ||
		   (type == NUMERICOID && exprTypmod(expr) != -1) || strcmp(name, "extract") == 0 ||
		   strcmp(name, "date_part") == 0 ||
		   (type == BPCHAROID && exprTypmod(expr) != -1 &&
			get_collation_isdeterministic(exprCollation(expr)));
}

static bool
is_equality_of_columns(Node *condition)
{
	Node *left = is_opclause(condition) ? get_leftop(condition) : NULL;
	Node *right = left ? get_rightop(condition) : NULL;

	return right != NULL && IsA(left, Var) && IsA(right, Var) &&
		   exprType(left) == exprType(right) && exprTypmod(left) == exprTypmod(right) &&
		   exprCollation(left) == exprCollation(right) &&
		   ((OpExpr *) condition)->inputcollid == exprCollation(left) &&
		   ((OpExpr *) condition)->opno ==
			   lookup_type_cache(exprType(left), TYPECACHE_EQ_OPR)->eq_opr;
}

static List *
add_equality(List *equalities, OpExpr *like, Node *left, Node *right)
{
	OpExpr *equality = copyObject(like);

	equality->args = list_make2(left, right);
	return equal(left, right) ? equalities : list_append_unique(equalities, equality);
}

List *
candidate_equalities(List *conditions)
{
	List *equalities = NIL;
	int given;
	ListCell *cell;

	foreach (cell, conditions)
		if (is_equality_of_columns(lfirst(cell)))
		{
			Node *left = get_leftop(lfirst(cell));
			Node *right = get_rightop(lfirst(cell));

			equalities = add_equality(equalities, lfirst(cell), left, right);
			equalities = add_equality(equalities, lfirst(cell), right, left);
		}
	given = list_length(equalities);
	for (int i = 0; i < list_length(equalities); i++)
		for (int j = 0; j < given; j++)
		{
			OpExpr *first = list_nth(equalities, i);
			OpExpr *second = list_nth(equalities, j);

			CHECK_FOR_INTERRUPTS();
			if (equal(get_rightop(first), get_leftop(second)))
				equalities =
					add_equality(equalities, first, get_leftop(first), get_rightop(second));
		}
	return equalities;
}

static Offer *
make_offer(Node *meaning, Node *value)
{
	Offer *offer = palloc(sizeof(Offer));

	*offer = (Offer){meaning, value, stability_of(meaning, NULL)};
	return offer;
}

/* `column` is for grain_of_key(). */
static void
offer_key(Candidate *view, Node *meaning, Node *value, Node *column)
{
	Offer *key = make_offer(meaning, value);
	Grain *grain = grain_of_key(meaning, view->zone, column);

	key->is_exact = candidate_has_identity(meaning);
	key->grain = grain && stability_of(grain->column, NULL) == STABILITY_FIXED ? grain : NULL;
	view->keys = lappend(view->keys, key);

	/* Hours of a clock make its days, although they are not spans of time when it is put back. */
	if (key->grain != NULL && grain->zone != NULL && grain->clock != NULL && column == NULL)
		offer_key(view, meaning, value, grain->clock);

	/* A domain is stored as its base type. */
	if (IsA(meaning, RelabelType))
	{
		Node *inner = (Node *) ((RelabelType *) meaning)->arg;

		if (getBaseType(exprType(inner)) == exprType(meaning) &&
			exprCollation(inner) == exprCollation(meaning))
			offer_key(view, inner,
					  (Node *) makeRelabelType((Expr *) value, exprType(inner), exprTypmod(inner),
											   exprCollation(inner), COERCE_IMPLICIT_CAST),
					  NULL);
	}
}

static Offer *
find_offer(List *offers, Node *var)
{
	foreach_ptr (Offer, offer, offers)
		if (equal(offer->value, var))
			return offer;
	return NULL;
}

static Node *
through_upstream(Node *node, void *upstream)
{
	Offer *key = node && IsA(node, Var) ? find_offer(((Candidate *) upstream)->keys, node) : NULL;

	return key ? key->meaning : expression_tree_mutator(node, through_upstream, upstream);
}

/* A measure that rolls up another means the same, for a larger group.  NULL if that is unknown. */
static Node *
measure_through_upstream(Node *expr, Candidate *upstream)
{
	Aggref *outer = linitial(pull_var_clause(expr, PVC_INCLUDE_AGGREGATES));
	List *columns = pull_var_clause((Node *) outer->args, 0);
	Offer *measure;
	Aggref *inner;

	if (columns == NIL || find_offer(upstream->keys, linitial(columns)) != NULL)
		return through_upstream(expr, upstream);
	if ((measure = find_offer(upstream->measures, linitial(columns))) == NULL)
		return NULL;
	inner = copyObject((Aggref *) measure->meaning);
	inner->aggfilter = (Expr *) make_and_qual(
		(Node *) inner->aggfilter, through_upstream((Node *) outer->aggfilter, upstream));
	return (Node *) inner;
}

bool
candidate_is_integer_as_float(Node *value)
{
	Oid cast = IsA(value, FuncExpr) ? ((FuncExpr *) value)->funcid : InvalidOid;

	return cast == F_FLOAT8_INT2 || cast == F_FLOAT8_INT4 || cast == F_FLOAT8_INT8;
}

/* Changes that make a total fail stay unmerged.  Bit strings fail if their lengths differ. */
static bool
may_fail_to_merge(StoredKind kind, Aggref *measure)
{
	if (kind == STORED_FOLD)
		return measure->aggfnoid >= FirstGenbkiObjectId || measure->aggtype == BITOID;
	return kind == STORED_SUM && measure->aggtype != INT8OID && measure->aggtype != NUMERICOID &&
		   !candidate_is_integer_as_float((Node *) linitial_node(TargetEntry, measure->args)->expr);
}

static void
offer_columns(Candidate *view, List *meanings, List *columns, Candidate *upstream)
{
	List *equalities = candidate_equalities(view->conditions);

	foreach_ptr (StoredColumn, column, columns)
	{
		int peak = stored_column_find(columns, STORED_PEAK, column->number);
		Node *meaning = list_nth(meanings, foreach_current_index(column));
		Node *value = (Node *) makeVar(1, foreach_current_index(column) + 1, exprType(column->expr),
									   exprTypmod(column->expr), exprCollation(column->expr), 0);
		ListCell *equality;
		Offer *measure;

		if (column->kind == STORED_KEY)
		{
			view->nkeys += !IsA(meaning, Const);
			offer_key(view, upstream ? through_upstream(meaning, upstream) : meaning, value, NULL);
			foreach (equality, equalities)
				if (equal(get_leftop(lfirst(equality)), meaning) && candidate_has_identity(meaning))
					offer_key(view, get_rightop(lfirst(equality)), value, NULL);
			continue;
		}

		/* A peak stays when its row goes. */
		if (upstream != NULL && column->kind != STORED_PEAK)
			meaning = measure_through_upstream(meaning, upstream);
		if (column->kind == STORED_PEAK || meaning == NULL || !IsA(meaning, Aggref))
			continue;
		measure = make_offer(meaning, value);
		measure->aggregate = sql_function_name(((Aggref *) meaning)->aggfnoid);
		measure->may_fail = may_fail_to_merge(column->kind, (Aggref *) meaning);
		view->has_hazards |= measure->may_fail && definition_is_sliced(view->def);
		if (peak >= 0)
			measure->peak = (Node *) makeVar(1, peak + 1, FLOAT8OID, -1, InvalidOid, 0);
		view->measures = lappend(view->measures, measure);
	}
}

static const char *
stored_setting(const Definition *def, const char *name)
{
	foreach_node (DefElem, setting, def->settings)
		if (strcmp(setting->defname, name) == 0)
			return strVal(setting->arg);
	elog(ERROR, "view \"%s\" has no setting \"%s\"", def->name, name);
}

/* Whoever owns a view can write what it stores, and its query has code that we are about to run. */
static const char *
distrust(Candidate *view, Query *query)
{
	foreach_oid (table, sql_query_relations(query))
	{
		cache_watch(view->entry, table);
		if (get_rel_relkind(table) == RELKIND_VIEW)
			return "It reads a view.";
		if (!has_privs_of_role(view->def->owner, class_of(table)->relowner))
			return "Its owner does not own the table.";
		if (check_enable_rls(table, view->def->owner, true) == RLS_ENABLED)
			return "Row-level security applies to its owner.";
	}
	return privileges_suffice(view->def, query, view->entry) ? NULL : LACKS_PRIVILEGE;
}

/* Why it may differ from its query; NULL if it never does. */
static const char *
inexactness(Candidate *view)
{
	Definition *def = view->def;

	view->chain = list_make1_oid(def->relid);
	view->roots = definition_tables(def);
	view->zone = pg_tzset(stored_setting(def, "TimeZone"));
	cache_watch(view->entry, def->relid);
	if (history_is_held(def))
		return "It holds history.";
	if (definition_option(def, OPTION_HAS_EXPIRED) != NULL)
		return "It has, or has had, a ttl.";
	if (def->format != FORMAT_CURRENT || !sql_extension_is_updated())
		return "It has not been brought to the present format.";
	if (definition_is_subscribed(def))
		return "A subscription fills it.";
	foreach_oid (table, view->roots)
	{
		TreeHealth health;

		foreach_oid (member, tree_members_at(table, NULL, NULL))
			cache_watch(view->entry, member);
		health = triggers_inspect(table, NULL);
		if (health.missing || health.leaving)
			return health.missing ? gap_cause(GAP_TRIGGERS) : "A partition is being detached.";
	}
	return NULL;
}

static const char *describe(Candidate *view);

/* The block's range table indexes in the order of a Candidate's; NIL if it has anything else. */
static List *
number_tables(const Level *block)
{
	List *tables = level_tables(block);
	List *joins = NIL;

	if (block->query->hasSubLinks || list_length(tables) != list_length(block->items))
		return NIL;
	foreach_node (JoinExpr, join, block->outer_joins)
	{
		tables = lappend_int(tables, level_table_of(block, join->rarg));
		joins = lappend_int(joins, join->rtindex);
	}
	foreach_int (table, tables)
		if (table == 0 || !rt_fetch(table, block->query->rtable)->inh)
			return NIL;
	return list_concat(tables, joins);
}

static const char *
describe_upstream(Candidate *view, Candidate *upstream, Query *block)
{
	const char *refusal = inexactness(upstream);

	if (refusal != NULL || (refusal = describe(upstream)) != NULL)
		return psprintf("It rolls up view \"%s\".  %s", upstream->def->name, refusal);
	if (definition_is_sliced(upstream->def))
		return "It rolls up a view that joins.";
	if (!equal(owner_deciding_settings(upstream->def->settings),
			   owner_deciding_settings(view->def->settings)))
		return "It rolls up a view that has other settings.";
	view->chain = list_concat(view->chain, upstream->chain);
	view->tables = upstream->tables;
	return privileges_suffice(view->def, block, view->entry) ? NULL : LACKS_PRIVILEGE;
}

/* Says what the totals mean, or why they can serve no query. */
static const char *
describe(Candidate *view)
{
	Definition *def = view->def;
	Candidate upstream = {view->entry, definition_upstream(def)};
	const char *refusal;
	Query *query;
	Level *block;
	List *numbers;
	List *meanings;

	check_stack_depth();
	if ((query = definition_stored_query(def, PART_BLOCK)) == NULL ||
		!OidIsValid(definition_part(def, PART_TOTALS)))
		return "It stores no totals" ONLY_ITS_OWN;

	refusal = upstream.def ? describe_upstream(view, &upstream, query) : distrust(view, query);
	if (refusal != NULL)
		return refusal;

	block = level_normalize(query, NIL, NULL);
	if ((numbers = number_tables(block)) == NIL)
		return "It does more than join whole tables by inner and left joins" ONLY_ITS_OWN;
	view->conditions = (List *) level_renumber((Node *) block->conditions, numbers, NIL);
	foreach_node (JoinExpr, join, block->outer_joins)
		view->joins = lappend(
			view->joins, make_ands_implicit((Expr *) level_renumber(join->quals, numbers, NIL)));
	if (upstream.def != NULL)
		view->conditions = list_concat(
			(List *) through_upstream((Node *) view->conditions, &upstream), upstream.conditions);
	else
		for (int i = 0; i < list_length(numbers) - list_length(view->joins); i++)
			view->tables = lappend_oid(
				view->tables, rt_fetch(list_nth_int(numbers, i), block->query->rtable)->relid);

	view->stability = stability_of((Node *) list_make2(view->conditions, view->joins), NULL);
	meanings = (List *) level_renumber((Node *) get_tlist_exprs(block->query->targetList, false),
									   numbers, NIL);
	offer_columns(view, meanings, stored_columns_of(query), upstream.def ? &upstream : NULL);
	return NULL;
}

/* EXPLAIN shows a table's alias. */
static bool
name_storage(Node *node, void *context)
{
	Candidate *view = context;
	RangeTblEntry *rte = (RangeTblEntry *) node;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, name_storage, view, QTW_EXAMINE_RTES_BEFORE);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, name_storage, view);
	if (rte->rtekind == RTE_RELATION && part_is_name(get_rel_name(rte->relid)))
	{
		cache_watch(view->entry, rte->relid);
		view->size = Max(view->size, class_of(rte->relid)->relpages +
										 class_of(rte->relid)->reltuples * DEFAULT_CPU_TUPLE_COST);
		rte->alias = makeAlias(view->def->name, NIL);
		rte->eref->aliasname = view->def->name;
	}
	return false;
}

/* Its tables are read with the owner's rights, as they are through the view itself. */
static Query *
reader_of(Candidate *view, Query *query)
{
	name_storage((Node *) query, view);
	setRuleCheckAsUser((Node *) query, view->def->owner);
	return query;
}

/* As the rewriter would, which waits for locks. */
static bool
open_plain_views(Node *node, void *context)
{
	Candidate *view = context;
	RangeTblEntry *rte = (RangeTblEntry *) node;

	if (node != NULL && IsA(node, Query))
	{
		view->own_groups |= level_groups((Query *) node);
		return query_tree_walker((Query *) node, open_plain_views, view, QTW_EXAMINE_RTES_BEFORE);
	}
	if (node == NULL || !IsA(node, RangeTblEntry))
		return expression_tree_walker(node, open_plain_views, view);
	if (rte->rtekind == RTE_RELATION && rte->relkind == RELKIND_VIEW &&
		definition_find(rte->relid) == NULL)
	{
		cache_watch(view->entry, rte->relid);
		rte->subquery = sql_view_query(rte->relid);
		rte->rtekind = RTE_SUBQUERY;
		rte->inh = false;
	}
	return false;
}

/* Its owner can replace either query. */
static bool
has_same_types(Query *a, Query *b)
{
	return equalTupleDescs(ExecTypeFromExprList(get_tlist_exprs(a->targetList, false)),
						   ExecTypeFromExprList(get_tlist_exprs(b->targetList, false)));
}

/* The totals of one table serve their own query, unless that does not group. */
static void
offer_rows(Candidate *view)
{
	Definition *def = view->def;
	Query *query = definition_stored_query(def, PART_QUERY);
	Query *published = sql_view_query(def->relid);
	const char *refusal;

	if (query == NULL ||
		(!definition_is_sliced(def) && (level_groups(query) || list_length(view->measures) != 1)))
		return;
	(void) open_plain_views((Node *) query, view);
	if ((refusal = distrust(view, query)) != NULL || (refusal = distrust(view, published)) != NULL)
	{
		view->refusal = view->totals ? NULL : refusal;
		return;
	}
	view->published = reader_of(view, published);
	view->own = has_same_types(query, view->published) ? level_plain_form(query, NIL, NULL) : NULL;
	view->own_stability = stability_of((Node *) query, NULL);
	view->relations = level_make_select(NIL, NIL);
	level_copy_relations(view->relations, query);
}

/* Folding constants runs the view's code. */
static void
prepare(void *arg)
{
	Candidate *view = arg;
	Definition *def = view->def;
	OwnerContext context;

	definition_enter(&context, def);
	if (definition_option(def, "rewrite") != NULL)
		view->refusal = "Its option rewrite is off.";
	else if (OidIsValid(definition_part(def, PART_ROW_FILTER)))
		view->refusal = "It has a row_filter.";
	else if ((view->refusal = inexactness(view)) == NULL)
	{
		if ((view->refusal = describe(view)) == NULL)
			view->totals = reader_of(view, definition_stored_query(def, PART_TOTALS));
		offer_rows(view);
		view->has_hazards |= definition_is_sliced(def) &&
							 harmless_may_fail((Node *) list_truncate(input_statements(def), 1));
	}
	owner_leave(&context);
}

int
candidate_compare_sizes(const ListCell *a, const ListCell *b)
{
	const Candidate *first = lfirst(a);
	const Candidate *second = lfirst(b);

	if (first->size != second->size)
		return first->size < second->size ? -1 : 1;
	if (first->nkeys != second->nkeys)
		return first->nkeys - second->nkeys;
	return first->def->relid < second->def->relid ? -1 : 1;
}

static void
note_columns(Candidate *view)
{
	foreach_node (RangeTblEntry, rte, view->own ? view->relations->rtable : NIL)
		if (rte->relid == view->table)
			view->tested =
				bms_add_members(view->tested, compat_selected_columns(view->relations, rte));
	foreach_oid (member, view->totals ? view->tables : NIL)
	{
		int index = foreach_current_index(member) + 1;

		if (member != view->table)
			continue;
		pull_varattnos((Node *) view->conditions, index, &view->tested);
		foreach_ptr (Offer, key, view->keys)
			pull_varattnos(key->meaning, index, key->grain ? &view->bucketed : &view->tested);
	}
}

static void *
build_candidates(CacheEntry *entry, Oid table)
{
	List *views = NIL;

	foreach_ptr (Definition, def, definition_list_readers(table))
	{
		Candidate *view = palloc(sizeof(Candidate));

		*view = (Candidate){entry, def, table};
		if (view->def->kind != KIND_LIVE)
			continue;
		cache_watch(entry, view->def->relid);
		if (candidate_try(prepare, view) != NULL)
			*view = (Candidate){entry, def, table,
								.refusal = "Its internal objects could not be read."};
		else if (view->refusal == NULL && !list_member_oid(view->roots, table))
			continue;
		note_columns(view);
		view->horizon = ReadNextTransactionId();
		views = lappend(views, view);
	}
	return views;
}

static void
forget_viewless(Datum arg, Oid relid)
{
	memset(viewless, 0, sizeof(viewless));
}

void
candidates_init(void)
{
	CacheRegisterRelcacheCallback(forget_viewless, (Datum) 0);
}

List *
candidates_of(Oid table)
{
	Oid *known = &viewless[table % lengthof(viewless)];
	HeapTuple tuple = *known == table ? NULL : SearchSysCache1(RELOID, ObjectIdGetDatum(table));
	CacheEntry *entry;
	bool has_triggers;

	if (tuple == NULL)
		return NIL;
	has_triggers = ((Form_pg_class) GETSTRUCT(tuple))->relhastriggers;
	ReleaseSysCache(tuple);
	if (has_triggers &&
		((entry = cache_lookup(build_candidates, table))->value != NIL || !entry->valid))
		return entry->value;
	*known = table;
	return NIL;
}

bool
candidate_may_test(const Candidate *view, Node *condition, int index)
{
	Var *column = is_opclause(condition) ? (Var *) get_leftop(condition) : NULL;
	ListCell *cell;

	foreach (cell, is_andclause(condition) ? ((BoolExpr *) condition)->args : NIL)
		if (!candidate_may_test(view, lfirst(cell), index))
			return false;
	if (column == NULL || !IsA(column, Var) || (int) column->varno != index ||
		column->varlevelsup > 0)
		return true;
	return bms_is_member(column->varattno - FirstLowInvalidHeapAttributeNumber, view->tested) ||
		   (bms_is_member(column->varattno - FirstLowInvalidHeapAttributeNumber, view->bucketed) &&
			grain_strategy_of(condition) != BTEqualStrategyNumber);
}

bool
candidate_agrees(const Candidate *view, Stability stability)
{
	/* The only thing beyond settings that a view may depend on is its reader's now(). */
	if (stability == STABILITY_FIXED)
		return true;
	foreach_ptr (DefElem, setting,
				 stability > STABILITY_ZONE ? owner_deciding_settings(view->def->settings) : NIL)
		if (strcmp(GetConfigOption(setting->defname, false, false), strVal(setting->arg)) != 0)
			return false;
	return grain_zone(view->zone) == grain_zone(session_timezone);
}
