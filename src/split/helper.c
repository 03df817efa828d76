/*
 * helper.c
 *    The functions and aggregates that a live view makes for itself.
 *
 * Each has its own definition as its comment, by which equal ones are shared.
 * That matters: what is selected must stay equal to what is grouped by.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "commands/comment.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "base/accumulator.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "split/helper.h"
#include "split/splitter.h"
#include "split/stability.h"
#include "split/template.h"

static bool
is_draft(const Definition *def)
{
	return !OidIsValid(def->namespace);
}

static Oid
find_helper(const Definition *def, int number)
{
	PartObject *object = part_find(def->namespace, def->name, def->owner, PART_HELPER, number);

	return object ? object->address.objectId : InvalidOid;
}

static Oid
make_helper(const Definition *def, const char *kind, const char *definition, bool for_readers)
{
	int number;
	Oid helper;

	Assert(definition_is_entered(def));
	for (number = 1; OidIsValid(helper = find_helper(def, number)); number++)
	{
		const char *comment = GetComment(helper, ProcedureRelationId, 0);

		if (comment != NULL && strcmp(comment, definition) == 0)
			return helper;
	}

	sql_run("CREATE %s %s %s", kind,
			quote_qualified_identifier(get_namespace_name(def->namespace),
									   part_numbered_name(def->name, PART_HELPER, number)),
			definition);
	helper = find_helper(def, number);
	sql_run(for_readers ? "GRANT EXECUTE ON ROUTINE %s TO PUBLIC"
						: "REVOKE EXECUTE ON ROUTINE %s FROM PUBLIC",
			sql_function_name(helper));
	CreateComments(helper, ProcedureRelationId, 0, definition);
	CommandCounterIncrement();
	return helper;
}

static char *
type_list(List *exprs)
{
	StringInfoData types;

	initStringInfo(&types);
	foreach_ptr (Node, expr, exprs)
		appendStringInfo(&types, "%s%s", types.len > 0 ? ", " : "",
						 sql_type_name(exprType(expr), -1));
	return types.data;
}

static Node *
read_pass(const Definition *def)
{
	char *table = definition_part_sql(def, PART_PASS);

	if (!OidIsValid(definition_part(def, PART_PASS)))
		sql_run("CREATE FOREIGN TABLE %s (pass matview_ch.key_set) SERVER matview_ch", table);
	return template_expand(psprintf("(SELECT pass FROM %s)", table), NIL, NULL);
}

static Node *
parameter_for(Node *node, void *context)
{
	List **arguments = context;
	Param *parameter;

	if (node == NULL || IsA(node, Const))
		return node;
	if (IsA(node, List) || IsA(node, NamedArgExpr) || IsA(node, RowExpr))
		return expression_tree_mutator(node, parameter_for, context);

	*arguments = lappend(*arguments, node);
	parameter = makeNode(Param);
	parameter->paramkind = PARAM_EXTERN;
	parameter->paramid = list_length(*arguments);
	parameter->paramtype = exprType(node);
	parameter->paramtypmod = -1;
	parameter->paramcollid = exprCollation(node);
	return (Node *) parameter;
}

static Node *
parameter_for_column(Node *node, void *arguments)
{
	if (node != NULL && IsA(node, Var))
		return parameter_for(node, arguments);
	return expression_tree_mutator(node, parameter_for_column, arguments);
}

static bool
name_function(Oid funcid, void *name)
{
	*(char **) name = psprintf("%s()", get_func_name(funcid));
	return !stability_is_fixed(funcid);
}

static void
refuse_unpinnable(Node *call)
{
	char *name = "this expression";

	if (IsA(call, OpExpr))
		name = psprintf("operator %s", get_opname(((OpExpr *) call)->opno));
	else
		check_functions_in_node(call, name_function, &name);
	split_refuse(
		psprintf("%s outside its keys and its aggregates' arguments", name),
		"The call depends on settings or runs a user's code, and cannot be wrapped in a function.",
		"Apply it when reading the view.  " HINT_REFRESHABLE);
}

/* If the function needs a pass, that is added to the arguments. */
static Oid
make_function(const Definition *def, Node *body, List **arguments, Stability stability, bool strict)
{
	bool as_owner = stability >= STABILITY_OWNER;
	StringInfoData definition;
	int nest_level;
	ListCell *cell;

	foreach (cell, lappend(list_copy(*arguments), body))
		if (get_typtype(exprType(lfirst(cell))) == TYPTYPE_PSEUDO)
			refuse_unpinnable(body);
	if (as_owner)
		*arguments = lappend(*arguments, read_pass(def));

	/* A custom plan would fold the call, and so make it, before the pass has been checked. */
	initStringInfo(&definition);
	appendStringInfo(&definition, "(%s) RETURNS %s%s LANGUAGE sql STABLE%s%s",
					 type_list(*arguments), expression_returns_set(body) ? "SETOF " : "",
					 sql_type_name(exprType(body), -1), strict ? " STRICT" : "",
					 as_owner ? " SECURITY DEFINER SET plan_cache_mode = force_generic_plan"
							  : " PARALLEL SAFE");
	foreach_node (DefElem, setting, def->settings)
		if (stability > STABILITY_ZONE || strcmp(setting->defname, "TimeZone") == 0)
			appendStringInfo(&definition, " SET %s FROM CURRENT", setting->defname);
	nest_level = sql_use_exact_literals();
	appendStringInfo(
		&definition, " BEGIN ATOMIC SELECT %s%s; END", deparse_expression(body, NIL, false, true),
		as_owner ? psprintf(" WHERE matview_ch.check_pass($%d)", list_length(*arguments)) : "");
	AtEOXact_GUC(false, nest_level);
	return make_helper(def, "FUNCTION", definition.data, true);
}

static Node *
call_function(const Definition *def, Node *body, List *arguments, Stability stability)
{
	Oid helper = make_function(def, body, &arguments, stability, false);
	FuncExpr *call = makeFuncExpr(helper, exprType(body), arguments, exprCollation(body),
								  InvalidOid, COERCE_EXPLICIT_CALL);

	call->funcretset = expression_returns_set(body);
	return (Node *) call;
}

/* SQL has no way to write the comparison within CASE x WHEN, or x IN (SELECT), as a call. */
static bool
has_placeholder(Node *node, void *context)
{
	if (node == NULL || IsA(node, CaseExpr) || IsA(node, ArrayCoerceExpr) || IsA(node, SubLink))
		return false;
	return IsA(node, CaseTestExpr) || IsA(node, Param) ||
		   expression_tree_walker(node, has_placeholder, context);
}

static Node *
pin_call(const Definition *def, Node *node, Stability stability)
{
	List *arguments = NIL;
	Node *body = expression_tree_mutator(node, parameter_for, &arguments);

	/* Some functions are stable only for some types, as in 'day ' || 1. */
	if (stability < STABILITY_OWNER &&
		stability_of(eval_const_expressions(NULL, body), NULL) == STABILITY_FIXED)
		return node;

	if (has_placeholder((Node *) arguments, NULL))
		refuse_unpinnable(node);
	return template_cast(call_function(def, body, arguments, stability), exprType(node),
						 exprTypmod(node));
}

static bool
is_own_aggregate(const Definition *def, Node *node)
{
	Oid helper;

	for (int number = 1; IsA(node, Aggref) && OidIsValid(helper = find_helper(def, number));
		 number++)
		if (helper == ((Aggref *) node)->aggfnoid)
			return true;
	return false;
}

/* Such a function is stable only because it reads its columns from text. */
static bool
reads_json_alike(RangeTblFunction *function)
{
	FuncExpr *call = (FuncExpr *) function->funcexpr;

	if (!IsA(call, FuncExpr) ||
		(call->funcid != F_JSON_TO_RECORD && call->funcid != F_JSON_TO_RECORDSET &&
		 call->funcid != F_JSONB_TO_RECORD && call->funcid != F_JSONB_TO_RECORDSET))
		return false;
	foreach_oid (type, function->funccoltypes)
	{
		Oid input;
		Oid parameter;

		getTypeInputInfo(type, &input, &parameter);
		if (!stability_is_fixed(input))
			return false;
	}
	return true;
}

static Node *
pin_node(Node *node, void *def)
{
	Stability stability;

	if (node == NULL)
		return NULL;
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, pin_node, def, QTW_IGNORE_JOINALIASES);
	if (IsA(node, RangeTblFunction) && reads_json_alike((RangeTblFunction *) node))
	{
		RangeTblFunction *function = copyObject((RangeTblFunction *) node);

		function->funcexpr = expression_tree_mutator(function->funcexpr, pin_node, def);
		return (Node *) function;
	}
	node = expression_tree_mutator(node, pin_node, def);

	/* The query has been checked, so only an upstream view's helpers are unstable. */
	stability = stability_of_node(node);
	if (stability == STABILITY_FIXED || stability == STABILITY_NONE || is_own_aggregate(def, node))
		return node;

	/* A domain's constraints change no value, and run for whoever casts. */
	if (IsA(node, CoerceToDomain))
		return node;
	if (IsA(node, Aggref) || IsA(node, WindowFunc))
		refuse_unpinnable(node);
	return pin_call(def, node, stability);
}

Query *
helper_pin(const Definition *def, Query *query)
{
	return is_draft(def) ? query
						 : (Query *) pin_node((Node *) query, unconstify(Definition *, def));
}

Node *
helper_pin_final(const Definition *def, Node *call)
{
	return is_draft(def) || stability_of_node(call) == STABILITY_FIXED
			   ? call
			   : pin_call(def, call, STABILITY_OWNER);
}

Node *
helper_pin_whole(const Definition *def, Node *expr)
{
	Stability stability = stability_of(expr, NULL);
	List *arguments = NIL;
	Node *body = parameter_for_column(expr, &arguments);

	return stability == STABILITY_FIXED ? expr : call_function(def, body, arguments, stability);
}

static Node *
substitute_arguments(Node *node, void *arguments)
{
	Param *parameter = (Param *) node;

	if (node != NULL && IsA(node, Param) && parameter->paramkind == PARAM_EXTERN &&
		parameter->paramid >= 1 && parameter->paramid <= list_length(arguments))
		return copyObject(list_nth(arguments, parameter->paramid - 1));
	return expression_tree_mutator(node, substitute_arguments, arguments);
}

/* What make_function() gave the helper to select; NULL if it is not such a function. */
static Node *
body_of(Oid helper)
{
	HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(helper));
	bool isnull = true;
	Datum tree = tuple ? SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosqlbody, &isnull) : 0;
	Node *body = isnull ? NULL : stringToNode(TextDatumGetCString(tree));
	Query *select;

	while (body != NULL && IsA(body, List))
		body = linitial((List *) body);
	select = (Query *) body;
	if (select == NULL || select->commandType != CMD_SELECT || select->rtable != NIL ||
		select->hasSubLinks || list_length(select->targetList) != 1)
		return NULL;
	return (Node *) linitial_node(TargetEntry, select->targetList)->expr;
}

static Node *
unpin_node(Node *node, void *has_sublinks)
{
	FuncExpr *call = (FuncExpr *) node;
	Node *body;

	if (node == NULL || !IsA(node, FuncExpr) || call->args == NIL ||
		!IsA(llast(call->args), SubLink) ||
		exprType(llast(call->args)) != sql_own_type("key_set") ||
		(body = body_of(call->funcid)) == NULL || exprType(body) != call->funcresulttype)
	{
		*(bool *) has_sublinks |= node != NULL && IsA(node, SubLink);
		return expression_tree_mutator(node, unpin_node, has_sublinks);
	}
	return substitute_arguments(
		body, unpin_node((Node *) list_truncate(list_copy(call->args), list_length(call->args) - 1),
						 has_sublinks));
}

Query *
helper_unpin(Query *query)
{
	query->hasSubLinks = checkExprHasSubLink((Node *) query->jointree);
	query->targetList = (List *) unpin_node((Node *) query->targetList, &query->hasSubLinks);
	return query;
}

static Node *
call_aggregate(const Definition *def, Oid aggfnoid, List *arguments, Oid state_type, Oid transition,
			   bool for_readers)
{
	HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggfnoid));
	Oid combine = ((Form_pg_aggregate) GETSTRUCT(tuple))->aggcombinefn;
	StringInfoData definition;
	bool isnull;
	Datum initial = SysCacheGetAttr(AGGFNOID, tuple, Anum_pg_aggregate_agginitval, &isnull);
	Oid helper;

	initStringInfo(&definition);
	appendStringInfo(&definition, "(%s) (sfunc = %s, stype = %s",
					 arguments ? type_list(arguments) : "*", sql_function_name(transition),
					 sql_type_name(state_type, -1));
	if (!isnull)
		appendStringInfo(&definition, ", initcond = %s",
						 quote_literal_cstr(TextDatumGetCString(initial)));
	if (!for_readers || transition == combine)
		appendStringInfo(&definition, ", combinefunc = %s", sql_function_name(combine));
	appendStringInfoChar(&definition, ')');
	ReleaseSysCache(tuple);
	helper = make_helper(def, "AGGREGATE", definition.data, for_readers);

	resetStringInfo(&definition);
	for (int i = 1; i <= list_length(arguments); i++)
		appendStringInfo(&definition, "%s$%d", i > 1 ? ", " : "", i);
	return template_expand(
		psprintf("%s(%s)", sql_function_name(helper), arguments ? definition.data : "*"), arguments,
		NULL);
}

Node *
helper_partial(const Definition *def, Aggref *aggref, Oid state_type)
{
	Node *partial;

	if (is_draft(def))
		return (Node *) makeNullConst(state_type, -1, get_typcollation(state_type));
	partial =
		call_aggregate(def, aggref->aggfnoid, get_tlist_exprs(aggref->args, false), state_type,
					   accumulator_catalog_row(aggref->aggfnoid)->aggtransfn, false);
	castNode(Aggref, partial)->aggfilter = aggref->aggfilter;
	return partial;
}

Node *
helper_combine(const Definition *def, Oid aggfnoid, Node *state)
{
	Oid combine = accumulator_catalog_row(aggfnoid)->aggcombinefn;
	List *arguments = list_make1(state);

	if (is_draft(def))
		split_refuse("this aggregate here", NULL, HINT_REFRESHABLE);
	if (!stability_is_fixed(combine))
	{
		Node *body =
			template_expand(psprintf("%s($1, $1)", sql_function_name(combine)), arguments, NULL);

		arguments = NIL;
		body = expression_tree_mutator(body, parameter_for, &arguments);
		combine = make_function(def, body, &arguments, STABILITY_OWNER, func_strict(combine));
		arguments = list_delete_first(arguments);
	}
	return call_aggregate(def, aggfnoid, arguments, exprType(state), combine, true);
}
