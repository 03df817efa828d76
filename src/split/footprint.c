/*
 * footprint.c
 *    What a query's result rests on that users can change without dropping anything.
 *
 * PostgreSQL records no dependencies for a function whose body is a string.  Such a
 * body is taken to use every function, operator, type and table that a word of it names, in
 * the schemas of the search_path and in those that a word of it names.  One that executes
 * text may use any table, and any function that is IMMUTABLE.
 */
#include "postgres.h"

#include <ctype.h>

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_cast.h"
#include "catalog/pg_class.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_language.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_ts_config_map.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "aggregate/state.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "split/footprint.h"

static bool walk(Node *node, Footprint *footprint);
static bool add_function(Oid funcid, void *context);
static void add_type(Footprint *footprint, Oid type, bool as_text);

static Node *
number(Oid value)
{
	return (Node *) makeInteger((int) value);
}

static void
add_labels(Footprint *footprint, Oid type)
{
	CatCList *labels = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(type));

	for (int i = 0; i < labels->n_members; i++)
	{
		Form_pg_enum label = (Form_pg_enum) GETSTRUCT(&labels->members[i]->tuple);

		footprint->facts =
			lappend(footprint->facts,
					list_make2(number(label->oid), makeString(pstrdup(NameStr(label->enumlabel)))));
	}
	ReleaseSysCacheList(labels);
}

static void
add_attributes(Footprint *footprint, Oid type, bool as_text)
{
	TupleDesc desc = lookup_rowtype_tupdesc_copy(type, -1);
	List *fact = list_make1(number(type));

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);

		if (attribute->attisdropped)
			continue;
		fact = lappend(fact, list_make2(number(attribute->atttypid),
										makeString(as_text ? NameStr(attribute->attname) : "")));
		add_type(footprint, attribute->atttypid, as_text);
	}
	footprint->facts = lappend(footprint->facts, fact);
}

/* A stored enum or row has no labels or names.  Those matter only if something may see its text. */
static void
add_type(Footprint *footprint, Oid type, bool as_text)
{
	if (type < FirstNormalObjectId || list_member_oid(footprint->types, type))
		return;
	check_stack_depth();
	if (as_text)
		footprint->types = lappend_oid(footprint->types, type);

	type = getBaseType(type);
	if (type_is_enum(type) && as_text)
		add_labels(footprint, type);
	else if (get_typtype(type) == TYPTYPE_COMPOSITE)
		add_attributes(footprint, type, as_text);
	else if (type_is_multirange(type))
		add_type(footprint, get_multirange_range(type), as_text);
	else
		add_type(footprint, type_is_range(type) ? get_range_subtype(type) : get_element_type(type),
				 as_text);
}

/* Not a table's row type, whose name is far more likely to mean the table or a variable. */
static void
add_types_named(Footprint *footprint, const char *name)
{
	Relation catalog = table_open(TypeRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_type_typname, BTEqualStrategyNumber, F_NAMEEQ, CStringGetDatum(name));
	scan = systable_beginscan(catalog, TypeNameNspIndexId, true, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_type type = (Form_pg_type) GETSTRUCT(tuple);

		if (list_member_oid(footprint->schemas, type->typnamespace) &&
			(!OidIsValid(type->typrelid) ||
			 get_rel_relkind(type->typrelid) == RELKIND_COMPOSITE_TYPE))
			add_type(footprint, type->oid, true);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
}

static void
add_relation(Footprint *footprint, Oid relid)
{
	if (relid >= FirstNormalObjectId && footprint->in_body && !footprint->is_definer)
		footprint->relations = list_append_unique_oid(footprint->relations, relid);
}

/* Its row's address, since a dictionary is also altered to have its files read again. */
static Node *
describe_dictionary(Oid dictionary)
{
	HeapTuple tuple = SearchSysCacheCopy1(TSDICTOID, ObjectIdGetDatum(dictionary));

	return tuple ? (Node *) list_make3_int(dictionary, ItemPointerGetBlockNumber(&tuple->t_self),
										   ItemPointerGetOffsetNumber(&tuple->t_self))
				 : NULL;
}

/* Unless the call's first argument is a constant, any configuration may be meant. */
static void
add_text_search(Footprint *footprint, Node *argument)
{
	Const *given = argument && IsA(argument, Const) ? (Const *) argument : NULL;
	Relation catalog = table_open(TSConfigMapRelationId, AccessShareLock);
	bool is_known = given != NULL && given->consttype == REGCONFIGOID;
	List *fact = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_ts_config_map_mapcfg, BTEqualStrategyNumber, F_OIDEQ,
				is_known ? given->constvalue : 0);
	scan = systable_beginscan(catalog, TSConfigMapIndexId, true, NULL, is_known, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_ts_config_map row = (Form_pg_ts_config_map) GETSTRUCT(tuple);

		fact = lappend(fact, list_make3(number(row->mapcfg), number(row->maptokentype),
										describe_dictionary(row->mapdict)));
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	footprint->facts = lappend(footprint->facts, fact);
	footprint->searches_text |= !is_known;
}

static bool
is_text_search(const char *name)
{
	return strstr(name, "to_tsvector") != NULL || strstr(name, "to_tsquery") != NULL ||
		   strcmp(name, "ts_headline") == 0 || strncmp(name, "ts_match_t", 10) == 0;
}

static bool
calls_text_search(Oid funcid, void *context)
{
	return funcid < FirstNormalObjectId && is_text_search(get_func_name(funcid));
}

/* The words with which SQL, the procedural languages and usual extensions execute text. */
static bool
runs_text(const char *name)
{
	return strcmp(name, "execute") == 0 || strncmp(name, "spi_", 4) == 0 ||
		   strstr(name, "_to_xml") != NULL || strcmp(name, "ts_stat") == 0 ||
		   strncmp(name, "crosstab", 8) == 0 || strcmp(name, "connectby") == 0;
}

/* For the name of a function that does what no body shows. */
static void
note_name(Footprint *footprint, const char *name)
{
	footprint->may_call_any |= runs_text(name);
	footprint->builds_statements |= runs_text(name) && !footprint->is_definer;
	footprint->lists_labels |= strcmp(name, "enum_range") == 0 || strcmp(name, "enum_first") == 0 ||
							   strcmp(name, "enum_last") == 0;
}

static void
add_call(Footprint *footprint, const FuncExpr *call)
{
	char *name = get_func_name(call->funcid);
	bool is_ours = get_func_namespace(call->funcid) == get_namespace_oid(EXTENSION_SCHEMA, true);

	if (name == NULL)
		return;
	note_name(footprint, is_ours && strcmp(name, "query") == 0 ? "execute" : name);
	if (footprint->lists_labels && strncmp(name, "enum_", 5) == 0)
		add_type(footprint, call->funcresulttype, true);
	if (is_ours && strcmp(name, "final") == 0 && !footprint->is_definer)
		footprint->relations =
			list_append_unique_oid(footprint->relations, get_typ_typrelid(call->funcresulttype));
}

static bool
has_body(Form_pg_proc function)
{
	return function->prolang != INTERNALlanguageId && function->prolang != ClanguageId;
}

static bool
may_be_meant(const Footprint *footprint, Oid objectid, Oid schema)
{
	return objectid >= FirstNormalObjectId && list_member_oid(footprint->schemas, schema) &&
		   !isAnyTempNamespace(schema);
}

/*
 * Users' functions or operators of one name are one fact, since a new one may be a closer match.
 * An extension brings many usual names for its own types, so only its bodies count.
 */
static void
add_objects_named(Footprint *footprint, char *name)
{
	CatCList *functions = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
	CatCList *operators = SearchSysCacheList1(OPERNAMENSP, CStringGetDatum(name));
	List *overloads = NIL;
	List *arities = NIL; /* with which only PostgreSQL's own can be meant */

	for (int i = 0; i < functions->n_members; i++)
	{
		Form_pg_proc function = (Form_pg_proc) GETSTRUCT(&functions->members[i]->tuple);

		if (function->oid < FirstNormalObjectId)
			arities = list_append_unique_int(arities, function->pronargs);
		if (!may_be_meant(footprint, function->oid, function->pronamespace))
			continue;
		if (!OidIsValid(getExtensionOfObject(ProcedureRelationId, function->oid)))
			overloads = lappend_oid(overloads, function->oid);
		else if (has_body(function))
			(void) add_function(function->oid, footprint);
	}
	for (int i = 0; i < operators->n_members; i++)
	{
		Form_pg_operator row = (Form_pg_operator) GETSTRUCT(&operators->members[i]->tuple);

		if (may_be_meant(footprint, row->oid, row->oprnamespace) &&
			!OidIsValid(getExtensionOfObject(OperatorRelationId, row->oid)))
			overloads = lappend_oid(overloads, row->oprcode);
	}
	list_sort(overloads, list_oid_cmp);
	if (overloads != NIL || operators->n_members > 0)
		footprint->facts = lappend(footprint->facts, list_make2(makeString(name), overloads));
	foreach_oid (overload, overloads)
		arities = list_delete_int(arities, get_func_nargs(overload));
	foreach_int (arity, arities)
		footprint->facts = lappend(footprint->facts, list_make2(makeString(name), number(arity)));
	ReleaseSysCacheList(functions);
	ReleaseSysCacheList(operators);
	foreach_oid (overload, overloads)
		(void) add_function(overload, footprint);
	add_types_named(footprint, name);

	foreach_oid (schema, footprint->schemas)
		add_relation(footprint, get_relname_relid(name, schema));
	note_name(footprint, name);
	if (is_text_search(name) || strcmp(name, "@@") == 0)
		add_text_search(footprint, NULL);
}

static bool
is_in_word(char c)
{
	return isalnum((unsigned char) c) || c == '_' || c == '$' || IS_HIGHBIT_SET(c);
}

/* Words in literals and comments count too: a literal may be a statement to execute. */
static void
add_words(Footprint *footprint, const char *body, List *arguments)
{
	List *outer = footprint->schemas;
	const char *start = body;
	bool may_be_table = false;
	List *names = NIL;
	ListCell *cell;

	while (*body != '\0')
	{
		size_t length = strspn(body, "+-*/<>=~!@#%^&|`?");
		String *word;
		char next;

		if (*body == '"')
			names =
				list_append_unique(names, makeString(pnstrdup(body + 1, strcspn(body + 1, "\""))));
		if (length == 0)
			while (is_in_word(body[length]))
				length++;
		word = makeString(downcase_identifier(body, (int) length, false, false));
		next = body[length + strspn(body + length, " \t\r\n")];

		/* An argument's name means more only where a function, schema, type or table can stand. */
		if (length > 0 && (!list_member(arguments, word) || next == '(' || next == '.' ||
						   (body > start && body[-1] == ':') || may_be_table))
			names = list_append_unique(names, word);
		may_be_table |= strstr(" from join into update table as declare ",
							   psprintf(" %s ", strVal(word))) != NULL;
		body += Max(length, 1);
	}

	footprint->schemas = list_copy(outer);
	foreach (cell, names)
	{
		truncate_identifier(strVal(lfirst(cell)), strlen(strVal(lfirst(cell))), false);
		footprint->schemas = list_append_unique_oid(footprint->schemas,
													get_namespace_oid(strVal(lfirst(cell)), true));
	}
	foreach (cell, names)
		add_objects_named(footprint, strVal(lfirst(cell)));
	footprint->schemas = outer;
}

/* A body that is a string is parsed anew, and would find a new cast of its arguments. */
static void
add_casts(Footprint *footprint, Oid type)
{
	CatCList *casts = SearchSysCacheList1(CASTSOURCETARGET, ObjectIdGetDatum(type));
	List *functions = NIL;

	for (int i = 0; i < casts->n_members; i++)
	{
		functions =
			lappend_oid(functions, ((Form_pg_cast) GETSTRUCT(&casts->members[i]->tuple))->castfunc);
		(void) add_function(llast_oid(functions), footprint);
	}
	ReleaseSysCacheList(casts);
	list_sort(functions, list_oid_cmp);
	footprint->facts = lappend(footprint->facts, list_make2(number(type), functions));
}

static char *
text_column(int cache, HeapTuple tuple, AttrNumber column)
{
	bool isnull;
	Datum value = SysCacheGetAttr(cache, tuple, column, &isnull);

	return isnull ? NULL : TextDatumGetCString(value);
}

static List *
describe_aggregate(Footprint *footprint, Oid funcid)
{
	HeapTuple tuple = SearchSysCacheCopy1(AGGFNOID, ObjectIdGetDatum(funcid));
	Form_pg_aggregate aggregate = (Form_pg_aggregate) GETSTRUCT(tuple);
	char *initial = text_column(AGGFNOID, tuple, Anum_pg_aggregate_agginitval);
	Oid support[] = {aggregate->aggtransfn, aggregate->aggcombinefn, aggregate->aggfinalfn};
	List *fact = list_make1(initial ? makeString(initial) : NULL);

	for (size_t i = 0; i < lengthof(support); i++)
	{
		fact = lappend(fact, number(support[i]));
		(void) add_function(support[i], footprint);
	}
	return fact;
}

static bool
add_function(Oid funcid, void *context)
{
	static const AttrNumber trees[] = {Anum_pg_proc_prosqlbody, Anum_pg_proc_proargdefaults};
	Footprint *footprint = context;
	Footprint outer = *footprint;
	HeapTuple tuple;
	Form_pg_proc function;
	char *source;
	Datum array;
	const char *settings;
	bool isnull;
	List *fact;

	if (funcid < FirstNormalObjectId ||
		list_member_oid(footprint->is_definer ? footprint->functions : footprint->invoked,
						funcid) ||
		get_func_namespace(funcid) == get_namespace_oid(EXTENSION_SCHEMA, true) ||
		(tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(funcid))) == NULL)
		return false;
	check_stack_depth();
	footprint->functions = list_append_unique_oid(footprint->functions, funcid);
	if (!footprint->is_definer)
		footprint->invoked = lappend_oid(footprint->invoked, funcid);
	function = (Form_pg_proc) GETSTRUCT(tuple);
	footprint->in_body = true;
	footprint->is_definer |= function->prosecdef;
	source = text_column(PROCOID, tuple, Anum_pg_proc_prosrc);
	array = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_proconfig, &isnull);
	settings = isnull ? "" : OidOutputFunctionCall(F_ARRAY_OUT, array);

	fact = list_make5(number(funcid), number(function->prolang), makeBoolean(function->proisstrict),
					  makeString(source), makeString(pstrdup(settings)));
	for (size_t i = 0; i < lengthof(trees); i++)
	{
		char *tree = text_column(PROCOID, tuple, trees[i]);

		fact = lappend(fact, tree ? stringToNode(tree) : NULL);
		(void) walk(llast(fact), footprint);
	}
	if (function->prokind == PROKIND_AGGREGATE)
		fact = lappend(fact, describe_aggregate(footprint, funcid));
	else if (has_body(function) && *source != '\0')
	{
		List *arguments = NIL;
		Oid *types;
		char **names;
		char *modes;

		for (int i = get_func_arg_info(tuple, &types, &names, &modes); names != NULL && i-- > 0;)
			arguments = lappend(arguments, makeString(names[i]));
		add_words(footprint, psprintf("%s %s", source, settings), arguments);
		for (int i = 0; i < function->pronargs; i++)
			if (function->proargtypes.values[i] >= FirstNormalObjectId)
				add_casts(footprint, function->proargtypes.values[i]);
	}
	footprint->facts = lappend(footprint->facts, fact);
	footprint->in_body = outer.in_body;
	footprint->is_definer = outer.is_definer;
	return false;
}

/* These only compare their arguments, or count them. */
static bool
may_see_text(Oid funcid, void *context)
{
	char *name = funcid < FirstNormalObjectId ? get_func_name(funcid) : "";

	return !(strncmp(name, "enum_", 5) == 0 || strcmp(name, "min") == 0 ||
			 strcmp(name, "max") == 0 || strcmp(name, "count") == 0) ||
		   strcmp(name, "enum_in") == 0 || strcmp(name, "enum_out") == 0;
}

static bool
add_argument_types(Node *node, Footprint *footprint)
{
	if (node == NULL || IsA(node, Query) || IsA(node, SortGroupClause))
		return false;

	/* An anonymous row shows all of its fields. */
	if (IsA(node, List) || IsA(node, TargetEntry) || exprType(node) == RECORDOID)
		return expression_tree_walker(node, add_argument_types, footprint);
	add_type(footprint, exprType(node), true);
	return false;
}

static bool
walk(Node *node, Footprint *footprint)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, walk, footprint, QTW_EXAMINE_RTES_BEFORE);
	if (IsA(node, RangeTblEntry))
	{
		add_relation(footprint, ((RangeTblEntry *) node)->relid);
		return false;
	}

	if (IsA(node, FuncExpr))
		add_call(footprint, (FuncExpr *) node);
	if (IsA(node, Const) && exprType(node) == REGDICTIONARYOID)
		footprint->facts =
			lappend(footprint->facts, describe_dictionary(((Const *) node)->constvalue));
	else if (check_functions_in_node(node, calls_text_search, NULL))
		add_text_search(footprint,
						IsA(node, FuncExpr) ? linitial(((FuncExpr *) node)->args) : NULL);
	(void) check_functions_in_node(node, add_function, footprint);
	if (IsA(node, XmlExpr) || check_functions_in_node(node, may_see_text, NULL))
	{
		add_type(footprint, exprType(node), IsA(node, CoerceViaIO) || IsA(node, FuncExpr));
		(void) expression_tree_walker(node, add_argument_types, footprint);
	}
	return expression_tree_walker(node, walk, footprint);
}

static void
add_immutable_functions(Footprint *footprint)
{
	Relation catalog = table_open(ProcedureRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_proc_oid, BTGreaterEqualStrategyNumber, F_OIDGE,
				ObjectIdGetDatum(FirstNormalObjectId));
	scan = systable_beginscan(catalog, ProcedureOidIndexId, true, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_proc function = (Form_pg_proc) GETSTRUCT(tuple);

		if (function->provolatile == PROVOLATILE_IMMUTABLE && has_body(function) &&
			!isAnyTempNamespace(function->pronamespace) &&
			!OidIsValid(getExtensionOfObject(ProcedureRelationId, function->oid)))
			(void) add_function(function->oid, footprint);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
}

/* A new label changes no value, unless the code asks which labels there are. */
static void
add_label_counts(Footprint *footprint)
{
	foreach_oid (type, footprint->types)
	{
		CatCList *labels = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(getBaseType(type)));

		footprint->facts = lappend(footprint->facts, list_make2_int(type, labels->n_members));
		ReleaseSysCacheList(labels);
	}
}

Footprint
footprint_of(const Definition *def, List *code)
{
	Footprint footprint = {0};
	OwnerContext context;
	List *path = NIL;
	ListCell *cell;

	/* Not its other settings: one that has become invalid must not fail everyone's DDL. */
	foreach_node (DefElem, setting, def->settings)
		if (strcmp(setting->defname, "search_path") == 0)
			path = list_make1(setting);
	owner_enter(&context, def->owner, path);
	footprint.schemas = fetch_search_path(true);
	foreach (cell, code)
	{
		Query *query = lfirst(cell) && IsA(lfirst(cell), Query) ? lfirst(cell) : NULL;

		(void) walk(lfirst(cell), &footprint);
		foreach_node (TargetEntry, column, query ? query->targetList : NIL)
			add_type(&footprint, exprType((Node *) column->expr), false);
	}

	/* Only their facts count, since the tables that they may name are among all. */
	footprint.is_definer = true;
	if (footprint.may_call_any && def->kind == KIND_LIVE)
		add_immutable_functions(&footprint);
	if (footprint.lists_labels)
		add_label_counts(&footprint);
	owner_leave(&context);
	return footprint;
}

static bool
walk_states(Node *node, Footprint *footprint)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, walk_states, footprint, 0);
	if (IsA(node, Aggref) && state_is_type(exprType(node)))
		(void) add_argument_types((Node *) ((Aggref *) node)->args, footprint);
	return expression_tree_walker(node, walk_states, footprint);
}

List *
footprint_of_states(List *queries)
{
	Footprint footprint = {0};

	(void) walk_states((Node *) queries, &footprint);
	return footprint.facts;
}
