/*
 * definition.c
 *    Finding and reading definitions.
 *
 * A definition is a view of one row of constants:
 *
 *    SELECT 2 AS format, 'live' AS kind, 'daily' AS name,
 *           matview_ch.watched('flights') AS source, 'maintain' AS on_change, ...
 *
 * so pg_dump carries it with the schema, and its regclass constants follow
 * renames.  It counts only once it has its seal, a trigger that never fires.
 * pg_dump creates triggers after the data and, with --clean, drops them first;
 * thus we leave a half-loaded or half-dropped view alone.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_ts_config.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "rewrite/rewriteHandler.h"
#include "storage/lmgr.h"
#include "storage/sinval.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/sql.h"
#include "definition/definition.h"
#include "definition/dependents.h"
#include "definition/tree.h"

static const char *const kind_names[] = {
	[KIND_LIVE] = "live",
	[KIND_INCREMENTAL] = "incremental",
	[KIND_REFRESHABLE] = "refreshable",
	[KIND_SHARDED] = "sharded",
	[KIND_STATE_TABLE] = "state table",
};

static Const *
constant_of(Expr *expr, Oid type)
{
	Const *constant = (Const *) expr;

	return IsA(expr, Const) && constant->consttype == type && !constant->constisnull ? constant
																					 : NULL;
}

static Oid
watched_function(void)
{
	Oid argtype = REGCLASSOID;

	return sql_own_function("watched", 1, &argtype);
}

static Oid
watched_relation(Expr *expr)
{
	Const *argument;

	if (!IsA(expr, FuncExpr) || castNode(FuncExpr, expr)->funcid != watched_function())
		return InvalidOid;
	argument = constant_of(linitial(castNode(FuncExpr, expr)->args), REGCLASSOID);
	return argument ? DatumGetObjectId(argument->constvalue) : InvalidOid;
}

static char *
text_of(Expr *expr)
{
	Const *constant = IsA(expr, CoerceViaIO)
						  ? constant_of(((CoerceViaIO *) expr)->arg, REGCONFIGOID)
						  : constant_of(expr, TEXTOID);

	if (constant != NULL && constant->consttype == REGCONFIGOID)
		return getObjectIdentity(&(ObjectAddress){TSConfigRelationId, constant->constvalue}, true);
	return constant ? TextDatumGetCString(constant->constvalue) : NULL;
}

static void
read_column(Definition *def, const TargetEntry *column)
{
	Const *constant;
	char *value;

	if (strcmp(column->resname, "source") == 0)
		def->source = watched_relation(column->expr);
	else if (OidIsValid(watched_relation(column->expr)))
		def->inputs = list_append_unique_oid(def->inputs, watched_relation(column->expr));
	else if ((constant = constant_of(column->expr, INT4OID)) != NULL)
		def->format = DatumGetInt32(constant->constvalue);
	else if ((constant = constant_of(column->expr, REGCLASSOID)) != NULL)
		def->target = DatumGetObjectId(constant->constvalue);
	else if ((value = text_of(column->expr)) != NULL)
	{
		DefElem *element = makeDefElem(column->resname, (Node *) makeString(value), -1);

		if (strcmp(column->resname, "name") == 0)
			def->name = value;
		else if (owner_is_stored_setting(column->resname))
			def->settings = lappend(def->settings, element);
		else
			def->options = lappend(def->options, element);
	}
}

static bool
read_kind(Definition *def)
{
	const char *name = definition_option(def, "kind");

	for (size_t kind = 0; name != NULL && kind < lengthof(kind_names); kind++)
		if (strcmp(name, kind_names[kind]) == 0)
		{
			def->kind = kind;
			definition_set_option(def, "kind", NULL);
			return true;
		}
	return false;
}

/* Copies a relation's pg_class row; false if it is gone. */
static bool
read_class(Oid relid, FormData_pg_class *class)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));

	if (!HeapTupleIsValid(tuple))
		return false;
	memcpy(class, GETSTRUCT(tuple), CLASS_TUPLE_SIZE);
	ReleaseSysCache(tuple);
	return true;
}

bool
definition_format_is_known(const Definition *def)
{
	return def->format >= FORMAT_OLDEST && def->format <= FORMAT_CURRENT;
}

static Definition *
require_known_format(Definition *def)
{
	if (def != NULL && !definition_format_is_known(def))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("the definition of \"%s\" has the unknown format %d", def->name, def->format),
			errdetail("This release of matview_ch knows formats up to %d.", FORMAT_CURRENT),
			errhint("Install the release that made it, or drop %s.", definition_name_sql(def)));
	return def;
}

/*
 * Anyone can make a view with a definition's name, and with no lock a real one
 * can vanish while we read.  Whatever does not add up is simply no definition.
 */
static Definition *
load_unsealed(Oid defid)
{
	FormData_pg_class class;
	Definition *def;
	Query *query;
	ListCell *cell;

	if (!read_class(defid, &class) || class.relkind != RELKIND_VIEW ||
		!part_is_name(NameStr(class.relname)) || (query = sql_view_query(defid)) == NULL)
		return NULL;

	def = palloc0(sizeof(Definition));
	def->defid = defid;
	def->namespace = class.relnamespace;
	def->owner = class.relowner;
	foreach (cell, query->targetList)
		if (!lfirst_node(TargetEntry, cell)->resjunk)
			read_column(def, lfirst(cell));

	if (def->name == NULL || strlen(def->name) >= NAMEDATALEN ||
		(!read_kind(def) && definition_format_is_known(def)) ||
		strcmp(part_name(def->name, PART_DEFINITION), NameStr(class.relname)) != 0)
		return NULL;
	if (definition_is_sliced(def))
		def->source = InvalidOid;
	else
		def->inputs = NIL;
	def->relid = part_find_relation(def->namespace, def->name, def->owner);
	return OidIsValid(def->relid) ? def : NULL;
}

static Definition *
load(Oid defid)
{
	return OidIsValid(defid) && OidIsValid(get_trigger_oid(defid, SEAL_TRIGGER, true))
			   ? load_unsealed(defid)
			   : NULL;
}

/* Most of load()'s time goes to parsing the view's rule, but its name mostly tells whose it is. */
static Definition *
load_name(Oid defid)
{
	FormData_pg_class class;
	Definition *def;
	char *name;

	if (!read_class(defid, &class))
		return NULL;
	if ((name = part_whole_name(NameStr(class.relname), PART_DEFINITION)) == NULL)
		return load(defid);

	def = palloc(sizeof(Definition));
	*def = (Definition){.relid = part_find_relation(class.relnamespace, name, class.relowner),
						.namespace = class.relnamespace,
						.name = name,
						.owner = class.relowner};
	return OidIsValid(def->relid) ? def : NULL;
}

/*
 * Storing a definition replaces its view, so a lookup that overlaps another
 * backend's commit may miss both.  It must then be repeated.
 */
static bool
catalog_changed(uint64 *counter)
{
	uint64 before = *counter;

	AcceptInvalidationMessages();
	*counter = SharedInvalidMessageCounter;
	return before != *counter;
}

/* Each try reads the relation's name anew, since the change may have been a rename. */
static Definition *
load_beside(Oid relid, bool is_part)
{
	uint64 counter = SharedInvalidMessageCounter;
	Definition *def;

	do
	{
		FormData_pg_class class;
		const char *name = NameStr(class.relname);

		if (!read_class(relid, &class) || (is_part && !part_is_name(name)))
			return NULL;
		name =
			is_part ? part_sibling_name(name, PART_DEFINITION) : part_name(name, PART_DEFINITION);
		def = load(part_find_relation(class.relnamespace, name, class.relowner));
	} while (def == NULL && catalog_changed(&counter));
	return def;
}

Definition *
definition_find(Oid relid)
{
	Definition *def = load_beside(relid, false);

	return def != NULL && def->relid == relid ? require_known_format(def) : NULL;
}

Definition *
definition_find_unsealed(Oid relid)
{
	FormData_pg_class class;

	if (!read_class(relid, &class))
		return NULL;
	return require_known_format(load_unsealed(part_find_relation(
		class.relnamespace, part_name(NameStr(class.relname), PART_DEFINITION), class.relowner)));
}

Definition *
definition_of_part(Oid partid)
{
	return require_known_format(load_beside(partid, true));
}

Definition *
definition_peek(Oid relid)
{
	Definition *def = load_beside(relid, false);

	return def != NULL && def->relid == relid ? def : load_beside(relid, true);
}

/* In order of creation, so that all writers lock storage in one order. */
static int
compare_by_relid(const ListCell *a, const ListCell *b)
{
	Oid first = ((Definition *) lfirst(a))->relid;
	Oid second = ((Definition *) lfirst(b))->relid;

	return (first > second) - (first < second);
}

static List *
load_dependents(List *(*dependents)(Oid), Oid object, Definition *(*load_one)(Oid defid))
{
	uint64 counter = SharedInvalidMessageCounter;
	List *defids;
	List *defs;

	do
	{
		ListCell *cell;

		defids = dependents(object);
		list_sort(defids, list_oid_cmp);
		list_deduplicate_oid(defids);
		defs = NIL;
		foreach (cell, defids)
		{
			Definition *def = load_one(lfirst_oid(cell));

			if (def != NULL)
				defs = lappend(defs, def);
		}
	} while (list_length(defs) < list_length(defids) && catalog_changed(&counter));

	list_sort(defs, compare_by_relid);
	return defs;
}

static List *
load_sealed(Definition *(*load_one)(Oid defid))
{
	return load_dependents(dependents_by_trigger, sql_own_function("seal", 0, NULL), load_one);
}

List *
definition_list(void)
{
	List *defs = load_sealed(load);
	ListCell *cell;

	foreach (cell, defs)
		if (!definition_format_is_known(lfirst(cell)))
			defs = foreach_delete_current(defs, cell);
	return defs;
}

List *
definition_list_names(void)
{
	return load_sealed(load_name);
}

bool
definition_may_write_target(const Definition *def)
{
	char relkind = get_rel_relkind(def->target);

	return (relkind == RELKIND_RELATION || relkind == RELKIND_PARTITIONED_TABLE) &&
		   pg_class_aclcheck(def->target, def->owner, ACL_INSERT) == ACLCHECK_OK;
}

/* The definitions that have the relation as a source or input, or as their target. */
static List *
load_naming(Oid relid, bool as_source)
{
	List *defs = load_dependents(dependents_by_rule, relid, load);
	ListCell *cell;

	foreach (cell, defs)
	{
		Definition *def = lfirst(cell);

		if (as_source ? (def->source != relid && !list_member_oid(def->inputs, relid)) ||
							!require_known_format(def)
					  : def->target != relid || !definition_format_is_known(def) ||
							!definition_may_write_target(def))
			defs = foreach_delete_current(defs, cell);
	}
	return defs;
}

List *
definition_list_by_source(Oid source)
{
	return load_naming(source, true);
}

List *
definition_list_by_target(Oid target)
{
	return load_naming(target, false);
}

/* Breadth first.  The list of views grows while it is walked. */
List *
definition_list_readers(Oid relid)
{
	List *views = list_make1_oid(relid);
	List *defs = NIL;

	for (int i = 0; i < list_length(views); i++)
	{
		ListCell *cell;

		foreach (cell, dependents_by_rule(list_nth_oid(views, i)))
		{
			Oid reader = lfirst_oid(cell);
			Definition *def = definition_peek(reader);

			if (def != NULL && reader != definition_part(def, PART_QUERY))
				continue;
			if (def != NULL)
				reader = def->relid;
			if (get_rel_relkind(reader) != RELKIND_VIEW || list_member_oid(views, reader))
				continue;
			views = lappend_oid(views, reader);
			if (def != NULL && definition_format_is_known(def))
				defs = lappend(defs, def);
		}
	}
	return defs;
}

List *
definition_list_writers(Oid table)
{
	List *defs = NIL;
	ListCell *cell;

	foreach (cell, tree_overlapping(table))
		defs = list_concat(defs, definition_list_by_target(lfirst_oid(cell)));
	return defs;
}

Definition *
definition_require(Oid relid, LOCKMODE mode)
{
	Definition *def;

	if (mode != NoLock)
		LockRelationOid(relid, mode);
	def = definition_find(relid);
	if (def == NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s is not a view or state table of matview_ch", sql_relation_name(relid)),
				errhint("matview_ch.views and matview_ch.merges list them."));
	return def;
}

void
definition_check_ownership(Oid relid)
{
	if (!object_ownercheck(RelationRelationId, relid, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(relid)),
					   get_rel_name(relid));
}

Oid
definition_owned_relation(const RangeVar *name)
{
	Oid relid = RangeVarGetRelid(name, NoLock, true);

	return OidIsValid(relid) && object_ownercheck(RelationRelationId, relid, GetUserId())
			   ? relid
			   : InvalidOid;
}

Definition *
definition_require_owned(Oid relid, LOCKMODE mode)
{
	/* Before the lock, so that a stranger cannot queue for it; after, since we may have waited. */
	definition_check_ownership(relid);
	if (mode != NoLock)
		LockRelationOid(relid, mode);
	definition_check_ownership(relid);
	return definition_require(relid, NoLock);
}

void
definition_require_update(void)
{
	if (!sql_extension_is_updated())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("extension \"%s\" is older than its library", EXTENSION_NAME),
				errhint("Run ALTER EXTENSION %s UPDATE.", EXTENSION_NAME));
}

void
definition_check_handwritten(Oid viewid)
{
	Query *query = sql_view_query(viewid);
	ListCell *cell;

	if (query == NULL)
		return;
	foreach (cell, query->targetList)
	{
		Oid source = watched_relation(lfirst_node(TargetEntry, cell)->expr);

		if (OidIsValid(source) &&
			pg_class_aclcheck(source, GetUserId(), ACL_TRIGGER) != ACLCHECK_OK)
			aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(source));
	}
}

Definition *
definition_upstream(const Definition *def)
{
	return get_rel_relkind(def->source) == RELKIND_VIEW ? definition_find(def->source) : NULL;
}

Oid
definition_root_source(const Definition *def)
{
	Definition *upstream = definition_upstream(def);

	check_stack_depth();
	if (upstream != NULL)
		return definition_root_source(upstream);
	return get_rel_relkind(def->source) == RELKIND_VIEW ? InvalidOid : def->source;
}

List *
definition_tables(const Definition *def)
{
	List *tables = NIL;
	ListCell *cell;

	foreach (cell, lappend_oid(list_copy(def->inputs), definition_root_source(def)))
		if (OidIsValid(lfirst_oid(cell)) && get_rel_relkind(lfirst_oid(cell)) != RELKIND_VIEW)
			tables = lappend_oid(tables, lfirst_oid(cell));
	list_sort(tables, list_oid_cmp);
	return tables;
}

bool
definition_is_sliced(const Definition *def)
{
	return def->kind == KIND_LIVE && definition_option(def, OPTION_SLICE_KEYS) != NULL;
}

const char *
definition_kind_name(DefinitionKind kind)
{
	return kind_names[kind];
}

static DefElem *
find_option(const Definition *def, const char *name)
{
	ListCell *cell;

	foreach (cell, def->options)
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
			return lfirst(cell);
	return NULL;
}

const char *
definition_option(const Definition *def, const char *name)
{
	DefElem *option = find_option(def, name);

	return option ? strVal(option->arg) : NULL;
}

/* An option keeps its place, and so its column, which definition_update() relies on. */
void
definition_set_option(Definition *def, const char *name, const char *value)
{
	DefElem *option = find_option(def, name);
	Node *arg = value ? (Node *) makeString(pstrdup(value)) : NULL;

	if (value == NULL)
		def->options = list_delete_ptr(def->options, option);
	else if (option != NULL)
		option->arg = arg;
	else
		def->options = lappend(def->options, makeDefElem(pstrdup(name), arg, -1));
}

Oid
definition_part(const Definition *def, Part part)
{
	PartObject *object = part_find(def->namespace, def->name, def->owner, part, 0);

	return object ? object->address.objectId : InvalidOid;
}

char *
definition_part_sql(const Definition *def, Part part)
{
	return quote_qualified_identifier(get_namespace_name(def->namespace),
									  part_name(def->name, part));
}

char *
definition_name_sql(const Definition *def)
{
	return quote_qualified_identifier(get_namespace_name(def->namespace), def->name);
}

Query *
definition_part_query(const Definition *def, Part part)
{
	Query *query = sql_view_query(definition_part(def, part));

	if (query != NULL)
		AcquireRewriteLocks(query, true, false);
	return query;
}

void
definition_enter(OwnerContext *context, const Definition *def)
{
	owner_enter(context, def->owner, def->settings);
}

bool
definition_is_entered(const Definition *def)
{
	return InSecurityRestrictedOperation() && GetUserId() == def->owner;
}
