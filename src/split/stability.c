/*
 * stability.c
 *    What an expression's value depends on, besides its columns.
 *
 * STABLE covers both date_trunc(), which a view can fix by storing TimeZone, and
 * now(), which it cannot.  So core's stable functions are judged by name.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "base/accumulator.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "split/stability.h"
#include "split/timeless.h"

static Stability stability_of_function(Oid funcid);

/* A name that ends in "*" stands for all that start so.  The first match counts. */
static const struct
{
	const char *name;
	Stability stability;
} stable_functions[] = {
	{"timestamp_in", STABILITY_SETTINGS},
	{"timestamp_out", STABILITY_SETTINGS},
	{"timestamptz_in", STABILITY_SETTINGS},
	{"timestamptz_out", STABILITY_SETTINGS},
	{"date_in", STABILITY_SETTINGS},
	{"date_out", STABILITY_SETTINGS},
	{"date", STABILITY_ZONE},
	{"date_*", STABILITY_ZONE},
	{"extract", STABILITY_ZONE},
	{"interval_pl_timestamptz", STABILITY_ZONE},
	{"in_range", STABILITY_ZONE},
	{"make_timestamptz", STABILITY_ZONE},
	{"overlaps", STABILITY_ZONE},
	{"time", STABILITY_ZONE},
	{"timestamp*", STABILITY_ZONE},
	{"anytextcat", STABILITY_SETTINGS},
	{"array_in", STABILITY_SETTINGS},
	{"array_out", STABILITY_SETTINGS},
	{"array_to_*", STABILITY_SETTINGS},
	{"cash_*", STABILITY_SETTINGS},
	{"concat*", STABILITY_SETTINGS},
	{"convert*", STABILITY_SETTINGS},
	{"domain_in", STABILITY_SETTINGS},
	{"enum_in", STABILITY_SETTINGS},
	{"enum_out", STABILITY_SETTINGS},
	{"format", STABILITY_SETTINGS},
	{"generate_series", STABILITY_ZONE},
	{"interval_in", STABILITY_SETTINGS},
	{"interval_out", STABILITY_SETTINGS},
	{"json*", STABILITY_SETTINGS},
	{"length", STABILITY_SETTINGS},
	{"money", STABILITY_SETTINGS},
	{"multirange_*", STABILITY_SETTINGS},
	{"numeric", STABILITY_SETTINGS},
	{"phraseto_tsquery", STABILITY_SETTINGS},
	{"plainto_tsquery", STABILITY_SETTINGS},
	{"quote_*", STABILITY_SETTINGS},
	{"range_*", STABILITY_SETTINGS},
	{"record_*", STABILITY_SETTINGS},
	{"row_to_json", STABILITY_SETTINGS},
	{"textanycat", STABILITY_SETTINGS},
	{"time_in", STABILITY_SETTINGS},
	{"to_reg*", STABILITY_NONE},
	{"to_*", STABILITY_SETTINGS},
	{"ts_match_*", STABILITY_SETTINGS},
	{"websearch_to_tsquery", STABILITY_SETTINGS},
};

typedef struct Finding
{
	Stability stability;
	const char *culprit;
} Finding;

static Stability
judge_by_name(const char *name)
{
	for (size_t i = 0; i < lengthof(stable_functions); i++)
	{
		const char *pattern = stable_functions[i].name;
		size_t length = strcspn(pattern, "*");

		if (strncmp(name, pattern, pattern[length] == '*' ? length : length + 1) == 0)
			return stable_functions[i].stability;
	}
	return STABILITY_NONE;
}

/*
 * An aggregate's own row of pg_proc says nothing about the code that it runs.  Its functions
 * are mostly left VOLATILE for no reason, but one is made STABLE because it reads something.
 */
static Stability
judge_code(Form_pg_proc proc)
{
	Form_pg_aggregate row;
	Stability stability = STABILITY_FIXED;

	/* Only a superuser can make these. */
	if (proc->prokind != PROKIND_AGGREGATE)
		return proc->prolang == INTERNALlanguageId || proc->prolang == ClanguageId
				   ? STABILITY_FIXED
				   : STABILITY_OWNER;
	row = accumulator_catalog_row(proc->oid);
	foreach_oid (
		support,
		list_concat(list_make3_oid(row->aggtransfn, row->aggfinalfn, row->aggcombinefn),
					list_make3_oid(row->aggmtransfn, row->aggminvtransfn, row->aggmfinalfn)))
		if (!stability_is_fixed(support))
			stability = Max(stability, stability_of_function(support) == STABILITY_NONE &&
											   func_volatile(support) == PROVOLATILE_STABLE
										   ? STABILITY_NONE
										   : STABILITY_OWNER);
	return stability;
}

bool
stability_is_fixed(Oid funcid)
{
	return !OidIsValid(funcid) || stability_of_function(funcid) == STABILITY_FIXED;
}

static Stability
stability_of_function(Oid funcid)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(funcid));
	Form_pg_proc proc;
	Stability stability;
	bool ours;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", funcid);
	proc = (Form_pg_proc) GETSTRUCT(tuple);
	ours = proc->pronamespace == get_namespace_oid(EXTENSION_SCHEMA, true);

	/* catch_up() writes, but depends on nothing. */
	if (proc->provolatile == PROVOLATILE_IMMUTABLE ||
		(ours && strcmp(NameStr(proc->proname), "catch_up") == 0))
		stability = funcid < FirstNormalObjectId || ours ? STABILITY_FIXED : judge_code(proc);
	else if (proc->provolatile == PROVOLATILE_VOLATILE || funcid >= FirstNormalObjectId)
		stability = STABILITY_NONE;
	else if (funcid == F_TIMETZ_TIMESTAMPTZ) /* its namesake for a time reads today's date */
		stability = STABILITY_ZONE;
	else
		stability = judge_by_name(NameStr(proc->proname));
	ReleaseSysCache(tuple);
	return stability;
}

static void
note(Finding *finding, Stability stability, const char *culprit)
{
	if (stability > finding->stability)
		*finding = (Finding){stability, culprit};
}

static bool
judge_function(Oid funcid, void *finding)
{
	Stability stability = stability_of_function(funcid);

	note(finding, stability,
		 stability == STABILITY_NONE ? psprintf("%s()", get_func_name(funcid)) : NULL);
	return false;
}

/*
 * The output of these is called immutable, but has as many digits or such escapes as
 * settings say.
 */
static bool
prints_by_settings(Oid type)
{
	type = getBaseType(type);
	return type == FLOAT4OID || type == FLOAT8OID || type == BYTEAOID ||
		   TypeCategory(type) == TYPCATEGORY_GEOMETRIC ||
		   (type >= FirstNormalObjectId && TypeCategory(type) != TYPCATEGORY_STRING);
}

/* A zone's name may be an abbreviation, which a setting defines, unless it has a slash. */
static bool
may_abbreviate(Node *zone)
{
	char *name;

	zone = strip_implicit_coercions(zone);
	if (exprType(zone) == INTERVALOID)
		return false;
	if (!IsA(zone, Const) || ((Const *) zone)->constisnull)
		return true;
	name = TextDatumGetCString(((Const *) zone)->constvalue);
	return strchr(name, '/') == NULL && pg_strcasecmp(name, "UTC") != 0;
}

/* Some of core's functions read settings that their volatility does not own up to. */
static bool
hides_settings(FuncExpr *call)
{
	const char *name = call->funcid < FirstNormalObjectId ? get_func_name(call->funcid) : "";

	if (strcmp(name, "timezone") == 0)
		return may_abbreviate(linitial(call->args));
	if (strcmp(name, "make_timestamptz") == 0
			? list_length(call->args) == 7
			: strncmp(name, "date_", 5) == 0 && list_length(call->args) == 3 &&
				  exprType(llast(call->args)) == TEXTOID)
		return may_abbreviate(llast(call->args));
	return call->funcresulttype == CSTRINGOID || strcmp(name, "quote_ident") == 0;
}

static void
judge_node(Node *node, Finding *finding)
{
	if (IsA(node, SQLValueFunction))
		note(finding, STABILITY_NONE, deparse_expression(node, NIL, false, false));
	else if (IsA(node, CoerceToDomain) || IsA(node, XmlExpr))
		note(finding, STABILITY_SETTINGS, NULL);
	else
		check_functions_in_node(node, judge_function, finding);

	if ((IsA(node, CoerceViaIO) &&
		 prints_by_settings(exprType((Node *) ((CoerceViaIO *) node)->arg))) ||
		(IsA(node, FuncExpr) && hides_settings((FuncExpr *) node)))
		note(finding, STABILITY_SETTINGS, NULL);
	if (timeless_is_broken_by(node))
		note(finding, STABILITY_NONE, "a time from text that may say 'now'");
}

static bool
judge_tree(Node *node, void *finding)
{
	FuncExpr *call = (FuncExpr *) node;

	if (node == NULL)
		return false;

	/* Defaults are put in only when a query is planned. */
	if (IsA(node, FuncExpr) && list_length(call->args) < get_func_nargs(call->funcid))
		judge_tree((Node *) list_difference(
					   expand_function_arguments(
						   call->args, false, call->funcresulttype,
						   SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(call->funcid))),
					   call->args),
				   finding);
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, judge_tree, finding, 0);
	judge_node(node, finding);
	return expression_tree_walker(node, judge_tree, finding);
}

Stability
stability_of(Node *node, const char **culprit)
{
	Finding finding = {STABILITY_FIXED, NULL};

	judge_tree(node, &finding);
	if (culprit != NULL)
		*culprit = finding.culprit;
	return finding.stability;
}

Stability
stability_of_node(Node *node)
{
	Finding finding = {STABILITY_FIXED, NULL};

	judge_node(node, &finding);
	return finding.stability;
}

static bool
is_users_code(Oid funcid, void *context)
{
	return funcid >= FirstNormalObjectId &&
		   get_func_namespace(funcid) != get_namespace_oid(EXTENSION_SCHEMA, true) &&
		   !stability_is_fixed(funcid);
}

static bool
calls_users_code(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, calls_users_code, context, 0);
	return check_functions_in_node(node, is_users_code, context) ||
		   expression_tree_walker(node, calls_users_code, context);
}

bool
stability_calls_users_code(Node *node)
{
	return calls_users_code(node, NULL);
}
