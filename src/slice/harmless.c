/*
 * harmless.c
 *    Expressions and types that slices may rest on.
 *
 * Whatever is left out here only makes a view's slices coarser, or its log longer.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "slice/expand.h"
#include "slice/harmless.h"
#include "split/stability.h"

/*
 * Core's functions that fail at most at the ends of a type's range, if all but this
 * argument are constants.
 */
static const struct
{
	const char *name;
	int argument;
} total_functions[] = {
	{"btrim", 0},	 {"date", 0},	 {"date_bin", 1},  {"date_part", 1},   {"date_trunc", 1},
	{"extract", 1},	 {"int2and", 0}, {"int4and", 0},   {"int4div", 0},	   {"int4mod", 0},
	{"int84div", 0}, {"int8and", 0}, {"int8div", 0},   {"int8mod", 0},	   {"left", 0},
	{"lower", 0},	 {"text", 0},	 {"timestamp", 0}, {"timestamptz", 0}, {"timezone", 1},
	{"to_char", 0},	 {"upper", 0},
};

static bool
is_total(const char *name, List *arguments)
{
	for (size_t i = 0; i < lengthof(total_functions); i++)
	{
		bool fits = strcmp(name, total_functions[i].name) == 0;
		ListCell *cell;

		foreach (cell, arguments)
			fits &= foreach_current_index(cell) == total_functions[i].argument ||
					IsA(lfirst(cell), Const);
		if (fits)
			return true;
	}
	return false;
}

/* A pattern fails only by ending in its escape. */
static bool
is_plain_like(Oid function, List *arguments)
{
	Const *pattern = llast(arguments);

	return (function == F_TEXTLIKE || function == F_TEXTNLIKE || function == F_BPCHARLIKE ||
			function == F_BPCHARNLIKE) &&
		   IsA(pattern, Const) && !pattern->constisnull && pattern->consttype == TEXTOID &&
		   strchr(TextDatumGetCString(pattern->constvalue), '\\') == NULL;
}

/* The one that the parser would give the call, once folding has dropped any COLLATE clause. */
static Oid
implied_collation(List *arguments)
{
	Oid implied = InvalidOid;

	foreach_ptr (Node, argument, arguments)
	{
		Oid own = exprCollation(argument);

		if (!OidIsValid(implied) || (implied == DEFAULT_COLLATION_OID && OidIsValid(own)))
			implied = own;
		else if (OidIsValid(own) && own != DEFAULT_COLLATION_OID && own != implied)
			return InvalidOid;
	}
	return implied;
}

static bool
call_is_harmless(Oid function, Oid operator, List * arguments, Oid collation, bool for_writers)
{
	Oid left = InvalidOid;
	Oid right;

	if (function >= FirstGenbkiObjectId || arguments == NIL ||
		collation != implied_collation(arguments) ||
		(for_writers && func_volatile(function) != PROVOLATILE_IMMUTABLE) ||
		(!OidIsValid(collation) && type_is_collatable(exprType(linitial(arguments)))))
		return false;
	if ((!OidIsValid(collation) || get_collation_isdeterministic(collation)) &&
		(get_func_leakproof(function) || is_plain_like(function, arguments)))
		return true;

	/* Comparing containers may call anyone's code. */
	if (OidIsValid(operator))
		op_input_types(operator, & left, &right);
	if (OidIsValid(left) && (left == ANYENUMOID || get_typtype(left) != TYPTYPE_PSEUDO) &&
		compat_operator_orders(operator))
		return true;
	return !for_writers && is_total(get_func_name(function), arguments);
}

static bool
is_harmless(Node *node, bool for_writers)
{
	FuncExpr *call = (FuncExpr *) node;
	OpExpr *operation = (OpExpr *) node;
	ScalarArrayOpExpr *among = (ScalarArrayOpExpr *) node;

	switch (nodeTag(node))
	{
		case T_Var:
			return ((Var *) node)->varattno > 0;
		case T_Const:
			return exprCollation(node) == get_typcollation(exprType(node));
		case T_BoolExpr:
		case T_BooleanTest:
		case T_CoalesceExpr:
		case T_List:
		case T_NullTest:
			return true;
		case T_RelabelType:
			/* What is left of a COLLATE clause would not be written out again. */
			return exprCollation(node) == exprCollation((Node *) ((RelabelType *) node)->arg);
		case T_FuncExpr:
			return call_is_harmless(call->funcid, InvalidOid, call->args, call->inputcollid,
									for_writers);
		case T_OpExpr:
			return call_is_harmless(get_opcode(operation->opno), operation->opno, operation->args,
									operation->inputcollid, for_writers);
		case T_ScalarArrayOpExpr:
			return among->useOr && call_is_harmless(get_opcode(among->opno), among->opno,
													among->args, among->inputcollid, for_writers);
		default:
			return false;
	}
}

static bool
may_harm(Node *node, void *for_writers)
{
	return node != NULL && (!is_harmless(node, *(bool *) for_writers) ||
							expression_tree_walker(node, may_harm, for_writers));
}

/* Arithmetic on numeric overflows only past 131,072 digits.  JSON takes no NULL for a name. */
static bool
call_may_fail(Oid function, void *call)
{
	Oid type = exprType(call);

	if (IsA(call, Aggref) || IsA(call, WindowFunc))
		return !stability_is_fixed(function) || type == MONEYOID || type == INTERVALOID ||
			   type == BITOID || type == JSONOID || type == JSONBOID;
	return expand_needs_rows(call) && !IsA(call, NullIfExpr) && !is_harmless(call, false) &&
		   function != F_NUMERIC_ADD && function != F_NUMERIC_SUB && function != F_NUMERIC_MUL &&
		   function != F_NUMERIC_INT4 && function != F_NUMERIC_INT8;
}

static bool
may_fail(Node *node)
{
	SubLink *link = (SubLink *) node;

	/* It may have more than one row. */
	if (IsA(node, SubLink) && link->subLinkType != EXISTS_SUBLINK &&
		link->subLinkType != ANY_SUBLINK)
		return !castNode(Query, link->subselect)->hasAggs ||
			   castNode(Query, link->subselect)->groupClause != NIL;
	return IsA(node, CoerceToDomain) || IsA(node, XmlExpr) ||
		   check_functions_in_node(node, call_may_fail, node);
}

bool
harmless_may_fail(Node *node)
{
	return expand_contains(node, may_fail);
}

bool
harmless_for_readers(Node *expr)
{
	return !may_harm(expr, &(bool){false});
}

bool
harmless_for_writers(Node *expr)
{
	return !may_harm(expr, &(bool){true});
}

/* Not a domain, whose constraints a restore would check on the log's NULLs. */
Oid
harmless_carrier(Oid type)
{
	TypeCacheEntry *entry;

	type = getBaseType(type);
	entry = lookup_type_cache(type, TYPECACHE_LT_OPR | TYPECACHE_EQ_OPR | TYPECACHE_HASH_PROC);
	if (!OidIsValid(entry->lt_opr) || !OidIsValid(entry->eq_opr) || !OidIsValid(entry->hash_proc) ||
		!OidIsValid(get_array_type(type)) || type_is_array(type) || type_is_rowtype(type))
		return InvalidOid;
	return type == VARCHAROID ? TEXTOID : type;
}
