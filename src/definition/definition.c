/*
 * definition.c
 *    Finding and reading definitions.
 *
 * A definition is a query of one row of constants:
 *
 *    SELECT 2 AS format, 'live' AS kind, 'daily' AS name,
 *           matview_ch.watched('flights') AS source, 'maintain' AS on_change, ...
 *
 * so pg_dump carries it with the schema, and its regclass constants follow
 * renames.  It counts only once it has its seal, a trigger that never fires.
 * pg_dump creates triggers after the data and, with --clean, drops them first;
 * thus we leave a half-loaded or half-dropped view alone.
 *
 * The seal is on the relation that users name, unless the definition is a view and so can
 * have it.  That of one of core's materialized views, which take no trigger, always is.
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
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/definition.h"
#include "definition/dependents.h"
#include "definition/holder.h"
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
 * Anyone can make an object with a definition's name, and with no lock a real one
 * can vanish while we read.  Whatever does not add up is simply no definition.
 */
static Definition *
load_unsealed(const ObjectAddress *holder)
{
	PartLabel label;
	Definition *def;
	Query *query;

	if (!part_read_label(holder, &label) || !part_has_name(&label, PART_DEFINITION) ||
		(query = holder_query(holder)) == NULL)
		return NULL;

	def = palloc0(sizeof(Definition));
	def->defid = holder->objectId;
	def->version = label.version;
	def->namespace = label.namespace;
	def->owner = label.owner;
	foreach_node (TargetEntry, entry, query->targetList)
		if (!entry->resjunk)
			read_column(def, entry);

	if (def->name == NULL || strlen(def->name) >= NAMEDATALEN ||
		(!read_kind(def) && definition_format_is_known(def)) ||
		strcmp(part_name(def->name, PART_DEFINITION), NameStr(label.name)) != 0)
		return NULL;
	if (definition_is_sliced(def))
		def->source = InvalidOid;
	else
		def->inputs = NIL;
	def->relid = part_find_relation(def->namespace, def->name, def->owner);
	return OidIsValid(def->relid) ? def : NULL;
}

static Definition *
load(const ObjectAddress *holder)
{
	Definition *def = load_unsealed(holder);
	bool is_view = holder->classId == RelationRelationId;

	return def != NULL && OidIsValid(get_trigger_oid(is_view ? holder->objectId : def->relid,
													 SEAL_TRIGGER, true))
			   ? def
			   : NULL;
}

/*
 * Storing a definition may replace its holder, so a lookup that overlaps another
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

/* Each try reads the object's name anew, since the change may have been a rename. */
static Definition *
load_beside(const ObjectAddress *object, bool is_part)
{
	uint64 counter = SharedInvalidMessageCounter;
	Definition *def;

	do
	{
		PartLabel label;
		PartObject *stored;

		if (!part_read_label(object, &label) || (is_part && !part_is_name(NameStr(label.name))))
			return NULL;
		stored = is_part ? part_find_sibling(&label, PART_DEFINITION)
						 : part_find(label.namespace, NameStr(label.name), label.owner,
									 PART_DEFINITION, 0);
		def = stored ? load(&stored->address) : NULL;
	} while (def == NULL && catalog_changed(&counter));
	return def;
}

static Definition *
load_own(Oid relid)
{
	Definition *def = load_beside(&(ObjectAddress){RelationRelationId, relid}, false);

	return def != NULL && def->relid == relid ? def : NULL;
}

Definition *
definition_find(Oid relid)
{
	return require_known_format(load_own(relid));
}

Definition *
definition_find_unsealed(Oid relid)
{
	PartLabel label;
	PartObject *stored;

	if (!part_read_label(&(ObjectAddress){RelationRelationId, relid}, &label))
		return NULL;
	stored = part_find(label.namespace, NameStr(label.name), label.owner, PART_DEFINITION, 0);
	return stored ? require_known_format(load_unsealed(&stored->address)) : NULL;
}

Definition *
definition_of_part(Oid partid)
{
	return require_known_format(load_beside(&(ObjectAddress){RelationRelationId, partid}, true));
}

Definition *
definition_peek_object(const ObjectAddress *object)
{
	Definition *def = object->classId == RelationRelationId ? load_own(object->objectId) : NULL;

	return def ? def : load_beside(object, true);
}

Definition *
definition_peek(Oid relid)
{
	return definition_peek_object(&(ObjectAddress){RelationRelationId, relid});
}

int
definition_compare(const ListCell *a, const ListCell *b)
{
	Oid first = ((Definition *) lfirst(a))->relid;
	Oid second = ((Definition *) lfirst(b))->relid;

	return (first > second) - (first < second);
}

/* Most of load()'s time goes to parsing the query, but a seal mostly tells whose it is. */
static Definition *
load_name(Oid sealed)
{
	PartLabel label;
	Definition *def;

	if (!part_read_label(&(ObjectAddress){RelationRelationId, sealed}, &label))
		return NULL;
	if (part_is_name(NameStr(label.name)))
		return definition_peek(sealed);
	def = palloc(sizeof(Definition));
	*def = (Definition){.relid = sealed,
						.namespace = label.namespace,
						.name = pstrdup(NameStr(label.name)),
						.owner = label.owner};
	return def;
}

static List *
load_sealed(Definition *(*load_one)(Oid sealed))
{
	uint64 counter = SharedInvalidMessageCounter;
	List *sealed;
	List *defs;

	do
	{
		sealed = dependents_by_trigger(sql_own_function("seal", 0, NULL));
		list_sort(sealed, list_oid_cmp);
		list_deduplicate_oid(sealed);
		defs = NIL;
		foreach_oid (relid, sealed)
		{
			Definition *def = load_one(relid);

			if (def != NULL && (def->relid == relid || def->defid == relid))
				defs = lappend(defs, def);
		}
	} while (list_length(defs) < list_length(sealed) && catalog_changed(&counter));

	list_sort(defs, definition_compare);
	return defs;
}

List *
definition_list(void)
{
	List *defs = load_sealed(definition_peek);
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
	uint64 counter = SharedInvalidMessageCounter;
	List *holders;
	List *defs;
	ListCell *cell;

	do
	{
		holders = dependents_by_query(relid, 0);
		defs = NIL;
		foreach_ptr (ObjectAddress, holder, holders)
		{
			Definition *def = load(holder);

			if (def != NULL)
				defs = lappend(defs, def);
		}
	} while (list_length(defs) < list_length(holders) && catalog_changed(&counter));

	list_sort(defs, definition_compare);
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
		foreach_ptr (ObjectAddress, holder, dependents_by_query(list_nth_oid(views, i), 0))
		{
			Definition *def = definition_peek_object(holder);
			Oid reader = def ? def->relid : holder->objectId;

			if (def ? !definition_part_is(def, PART_QUERY, holder)
					: holder->classId != RelationRelationId)
				continue;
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

	foreach_oid (member, tree_overlapping(table))
		defs = list_concat(defs, definition_list_by_target(member));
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

static void
refuse_damaged(const Definition *def, Part part)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("\"%s\" is damaged", def->name),
			errdetail("Function %s() is missing, or has been replaced.",
					  definition_part_sql(def, part)),
			errhint("Drop it, and create or restore it again."));
}

/* Commands count on these, which only one made by hand can lack. */
static Definition *
require_queries(Definition *def)
{
	static const Part needed[] = {PART_QUERY, PART_BLOCK};

	for (size_t i = 0; i < lengthof(needed) && !definition_is_entered(def); i++)
	{
		bool is_needed =
			needed[i] == PART_QUERY ? def->kind != KIND_STATE_TABLE : def->kind != KIND_INCREMENTAL;

		if (((is_needed && OidIsValid(def->source)) || definition_part_object(def, needed[i])) &&
			definition_stored_query(def, needed[i]) == NULL)
			refuse_damaged(def, needed[i]);
	}
	return def;
}

Definition *
definition_require_owned(Oid relid, LOCKMODE mode)
{
	/* Before the lock, so that a stranger cannot queue for it; after, since we may have waited. */
	definition_check_ownership(relid);
	if (mode != NoLock)
		LockRelationOid(relid, mode);
	definition_check_ownership(relid);
	return require_queries(definition_require(relid, NoLock));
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
definition_check_handwritten(const ObjectAddress *holder)
{
	Query *query = holder_query(holder);

	if (query == NULL)
		return;
	foreach_node (TargetEntry, entry, query->targetList)
	{
		Oid source = watched_relation(entry->expr);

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

	foreach_oid (input, lappend_oid(list_copy(def->inputs), definition_root_source(def)))
		if (OidIsValid(input) && get_rel_relkind(input) != RELKIND_VIEW &&
			(def->inputs == NIL || tree_parents(input) == NIL))
			tables = lappend_oid(tables, input);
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
	foreach_node (DefElem, option, def->options)
		if (strcmp(option->defname, name) == 0)
			return option;
	return NULL;
}

const char *
definition_option(const Definition *def, const char *name)
{
	DefElem *option = find_option(def, name);

	return option ? strVal(option->arg) : NULL;
}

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

ObjectAddress *
definition_part_object(const Definition *def, Part part)
{
	PartObject *object = part_find(def->namespace, def->name, def->owner, part, 0);

	return object ? &object->address : NULL;
}

Oid
definition_part(const Definition *def, Part part)
{
	ObjectAddress *object = definition_part_object(def, part);

	return object ? object->objectId : InvalidOid;
}

bool
definition_part_is(const Definition *def, Part part, const ObjectAddress *object)
{
	ObjectAddress *own = definition_part_object(def, part);

	return own != NULL && own->classId == object->classId && own->objectId == object->objectId;
}

bool
definition_part_reads(const Definition *def, Part part, Oid relid, AttrNumber column)
{
	foreach_ptr (ObjectAddress, object, dependents_by_query(relid, column))
		if (definition_part_is(def, part, object))
			return true;
	return false;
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
definition_stored_query(const Definition *def, Part part)
{
	ObjectAddress *holder = definition_part_object(def, part);
	Query *query = holder ? holder_query(holder) : NULL;

	/* Anyone's DDL looks at all views, and one role's damage must not stop that. */
	if (holder != NULL && query == NULL && definition_is_entered(def))
		refuse_damaged(def, part);
	return query;
}

Query *
definition_part_query(const Definition *def, Part part)
{
	Query *query = definition_stored_query(def, part);

	if (query != NULL)
		AcquireRewriteLocks(query, true, false);
	return query;
}

char *
definition_subquery_sql(const Definition *def, Part part)
{
	return psprintf("(%s)", sql_query_text(definition_stored_query(def, part)));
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
