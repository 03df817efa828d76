/*
 * reshape.c
 *    Changing the columns of a view in place, and taking the views on top along.
 */
#include "postgres.h"

#include "access/htup.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/heap.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_type.h"
#include "commands/comment.h"
#include "commands/tablecmds.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteSupport.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "base/foreach.h"
#include "base/owner.h"
#include "base/patience.h"
#include "base/sql.h"
#include "definition/definition.h"
#include "definition/dependents.h"
#include "definition/holder.h"
#include "definition/part.h"
#include "engine/engine.h"
#include "view/reshape.h"
#include "view/view.h"

/* A view or a part on top, as text that was taken while its query still fitted. */
typedef struct Follower
{
	ObjectAddress holder;
	Oid owner;
	List *settings;
	Query *former;
	char *text;
	int height;		/* of a view: it and the views that read it, directly or not */
	List **waiting; /* the followers that have yet to be parsed */
} Follower;

static bool storing = false;

static void change_columns(Oid viewid, Query *query, List **waiting);

bool
reshape_is_storing(void)
{
	return storing;
}

static bool
is_same_column(Form_pg_attribute a, Form_pg_attribute b)
{
	return namestrcmp(&a->attname, NameStr(b->attname)) == 0 && a->atttypid == b->atttypid &&
		   a->atttypmod == b->atttypmod && a->attcollation == b->attcollation;
}

/* The numbers of the view's columns that a rule on top could no longer read as it does. */
static List *
changed_columns(Oid viewid, TupleDesc new)
{
	Relation view = relation_open(viewid, AccessShareLock);
	TupleDesc old = RelationGetDescr(view);
	List *changed = NIL;

	/* A join lists all columns, even those that nothing reads, so none may be missing. */
	for (int i = 0; i < old->natts; i++)
		if (new->natts < old->natts ||
			!is_same_column(TupleDescAttr(old, i), TupleDescAttr(new, i)))
			changed = lappend_int(changed, i + 1);
	relation_close(view, NoLock);
	return changed;
}

bool
reshape_only_adds(Oid viewid, Query *query)
{
	return changed_columns(viewid, ExecCleanTypeFromTL(query->targetList)) == NIL;
}

/* What users call it: a part goes by the name of its view. */
static char *
describe(const ObjectAddress *holder)
{
	Definition *def = definition_peek_object(holder);

	for (const ViewOption *option = view_options; def != NULL && option->name != NULL; option++)
		if (option->part != PART_DEFINITION && definition_part_is(def, option->part, holder))
			return psprintf("the %s of \"%s\"", option->name, def->name);
	return psprintf("view \"%s\"", def ? def->name : get_rel_name(holder->objectId));
}

void
reshape_on_behalf_of(const ObjectAddress *holder, void (*body)(void *arg), void *arg)
{
	static const char prefix[] = "cannot keep ";
	MemoryContext context = CurrentMemoryContext;
	char *name = describe(holder);

	PG_TRY();
	{
		body(arg);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		if (strncmp(error->message, prefix, strlen(prefix)) != 0)
			error->message = psprintf("%s%s: %s", prefix, name, error->message);
		error->internalquery = NULL;
		error->internalpos = 0;
		error->context = NULL;
		if (error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN && error->hint == NULL)
		{
			error->sqlerrcode = ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST;
			error->hint = "Keep that column, or first change what reads it.";
		}
		else if (error->sqlerrcode == ERRCODE_INSUFFICIENT_PRIVILEGE &&
				 (error->hint == NULL || strstr(error->message, "permission denied") != NULL))
			error->hint = "Grant that to the view's owner until the change is done.";
		ThrowErrorData(error);
	}
	PG_END_TRY();
}

/* Will a live view's kind make it anew, from the query that the view is about to get? */
static bool
is_derived(const ObjectAddress *holder, const Definition *def)
{
	static const Part parsed[] = {PART_DEFINITION, PART_QUERY, PART_TTL, PART_ROW_FILTER,
								  PART_TOTALS};

	if (def == NULL || !definition_is_live(def) || !OidIsValid(definition_part(def, PART_QUERY)))
		return false;
	for (size_t i = 0; i < lengthof(parsed); i++)
		if (definition_part_is(def, parsed[i], holder))
			return false;
	return true;
}

static char *
empty_select(TupleDesc desc)
{
	List *columns = NIL;

	for (int i = 0; i < desc->natts; i++)
		columns = lappend(columns, engine_as_column_sql(TupleDescAttr(desc, i), "NULL"));
	return psprintf("SELECT %s WHERE false", sql_join(columns, ", "));
}

/* Not under the caller's search_path, by which it could put its own code in another's view. */
static Follower *
take_text(const ObjectAddress *holder, const Definition *def)
{
	Follower *follower = palloc(sizeof(Follower));
	OwnerContext context;
	PartLabel label;
	Query *query;

	if (holder->classId == RelationRelationId)
		patience_lock(patience_want(NIL, holder->objectId, AccessExclusiveLock));
	holder_lock(holder, AccessExclusiveLock);
	if (!part_read_label(holder, &label) || (query = holder_query(holder)) == NULL)
		return NULL;

	/* What a state table derives from its ttl follows that expression. */
	if (def != NULL && definition_part_is(def, PART_TTL, holder))
		query->targetList = list_truncate(query->targetList, 1);
	*follower = (Follower){*holder, label.owner, list_make1(view_narrow_search_path(query)), query};
	owner_enter(&context, follower->owner, follower->settings);
	follower->text = is_derived(holder, def) ? empty_select(ExecCleanTypeFromTL(query->targetList))
											 : view_query_text(query);
	owner_leave(&context);
	return follower;
}

static int
count_readers(Oid viewid)
{
	List *views = list_make1_oid(viewid);

	for (int i = 0; i < list_length(views); i++)
		views = list_concat_unique_oid(views, dependents_by_rule(list_nth_oid(views, i)));
	return list_length(views);
}

/* Can it be parsed anew? */
static bool
is_holder(const ObjectAddress *object)
{
	if (object->classId == RelationRelationId)
		return get_rel_relkind(object->objectId) == RELKIND_VIEW;
	return part_is_name(get_func_name(object->objectId)) && holder_query(object) != NULL;
}

static bool
is_waiting(const ObjectAddress *holder, List *waiting)
{
	foreach_ptr (Follower, follower, waiting)
		if (memcmp(&follower->holder, holder, sizeof(ObjectAddress)) == 0)
			return true;
	return false;
}

/*
 * A query that is left with the old types would take one type's bytes for another's.  So
 * a derived one is emptied until it is made anew, unless the bytes are `alike`.
 *
 * That of one that is waiting already no longer fits, and must not be read again.  Each
 * waits before those that read it, and so is parsed once, when all under it are as they will be.
 */
static void
take_texts(Oid relid, AttrNumber column, bool alike, List **waiting)
{
	foreach_ptr (ObjectAddress, holder, dependents_by_query(relid, column))
	{
		bool is_view = holder->classId == RelationRelationId;
		Definition *def = definition_peek_object(holder);
		Follower *follower;
		int place = 0;

		if ((is_view && holder->objectId == relid) || is_waiting(holder, *waiting) ||
			!is_holder(holder) || (alike && is_derived(holder, def)) ||
			(follower = take_text(holder, def)) == NULL)
			continue;
		follower->height = is_view ? count_readers(holder->objectId) : 0;
		follower->waiting = waiting;
		while (place < list_length(*waiting) &&
			   ((Follower *) list_nth(*waiting, place))->height >= follower->height)
			place++;
		*waiting = list_insert_nth(*waiting, place, follower);
	}
}

/* The same for any other function that is a part: without a body it can only fail. */
static void
empty_function(const ObjectAddress *dependent, void *arg)
{
	Relation catalog;
	HeapTuple tuple;

	if (dependent->classId != ProcedureRelationId || is_holder(dependent))
		return;
	catalog = table_open(ProcedureRelationId, RowExclusiveLock);
	tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(dependent->objectId));
	CatalogTupleUpdate(catalog, &tuple->t_self,
					   heap_modify_tuple_by_cols(tuple, RelationGetDescr(catalog), 1,
												 &(int){Anum_pg_proc_prosqlbody}, &(Datum){0},
												 &(bool){true}));
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
}

void
reshape_check_operators(Query *former)
{
	List *schemas;

	(void) SplitIdentifierString(psprintf("pg_catalog%s", view_operator_schemas(former)), ',',
								 &schemas);
	foreach_ptr (char, schema, schemas)
		(void) LookupExplicitNamespace(schema, false);
}

/* CREATE OR REPLACE VIEW would ask for the CREATE privilege, and reset the view's options. */
static void
parse_anew(void *arg)
{
	Follower *follower = arg;
	Oid viewid = follower->holder.objectId;
	OwnerContext context;

	owner_enter(&context, follower->owner, follower->settings);
	reshape_check_operators(follower->former);
	if (follower->holder.classId == RelationRelationId)
		change_columns(viewid, sql_name_columns_after(sql_parse_select(follower->text), viewid),
					   follower->waiting);

	storing = true;
	PG_TRY();
	{
		holder_replace(&follower->holder, follower->text);
	}
	PG_FINALLY();
	{
		storing = false;
	}
	PG_END_TRY();
	owner_leave(&context);
}

void
reshape_as_written(const Definition *def)
{
	Follower follower = {*definition_part_object(def, PART_QUERY), def->owner, def->settings};
	OwnerContext context;

	definition_enter(&context, def);
	follower.text = view_query_text(view_written_query(def));
	if (strcmp(follower.text, view_query_text(view_require_query(def))) != 0)
		parse_anew(&follower);
	owner_leave(&context);
}

static void
parse_each(List **waiting)
{
	while (*waiting != NIL)
	{
		Follower *follower = linitial(*waiting);

		CHECK_FOR_INTERRUPTS();
		*waiting = list_delete_first(*waiting);
		reshape_on_behalf_of(&follower->holder, parse_anew, follower);
	}
}

void
reshape_follow(List *columns, bool alike)
{
	List *waiting = NIL;

	foreach_ptr (ObjectAddress, column, columns)
	{
		take_texts(column->objectId, column->objectSubId, alike, &waiting);
		if (!alike)
			dependents_visit(column, empty_function, NULL);
	}
	parse_each(&waiting);
}

Oid
reshape_view_of_rule(Oid rule)
{
	Oid relid = dependents_relation_of(RewriteRelationId, rule);

	return get_rel_relkind(relid) == RELKIND_VIEW &&
				   get_rewrite_oid(relid, ViewSelectRuleName, true) == rule
			   ? relid
			   : InvalidOid;
}

/* A function's body, a policy or one of core's materialized views cannot be parsed anew. */
static void
refuse_fixed(const ObjectAddress *dependent, void *viewid)
{
	ObjectAddress named = *dependent;

	if (dependent->classId == ProcedureRelationId && definition_peek_object(dependent) != NULL)
		return;
	if (dependent->classId == RewriteRelationId)
	{
		Oid relid = dependents_relation_of(RewriteRelationId, dependent->objectId);

		if (OidIsValid(reshape_view_of_rule(dependent->objectId)))
			return;
		if (get_rel_relkind(relid) == RELKIND_MATVIEW)
			ObjectAddressSet(named, RelationRelationId, relid);
	}
	ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg("cannot keep %s: the columns of %s change", getObjectDescription(&named, false),
				   describe(&(ObjectAddress){RelationRelationId, *(Oid *) viewid})),
			errhint("Drop it first, and create it again afterwards."));
}

/* A join lists every column, and depends on none that it does not use. */
static void
refuse_fixed_reader(const ObjectAddress *dependent, void *viewid)
{
	if (dependent->classId == RewriteRelationId || dependent->classId == ProcedureRelationId ||
		dependent->classId == PolicyRelationId)
		refuse_fixed(dependent, viewid);
	empty_function(dependent, NULL);
}

/* Could a rule that was made for the old columns read the new ones without harm? */
static bool
have_like_bytes(TupleDesc old, TupleDesc new)
{
	bool alike = new->natts >= old->natts;

	for (int i = 0; alike && i < old->natts; i++)
	{
		Form_pg_attribute a = TupleDescAttr(old, i);
		Form_pg_attribute b = TupleDescAttr(new, i);

		alike = IsBinaryCoercible(a->atttypid, b->atttypid) &&
				IsBinaryCoercible(b->atttypid, a->atttypid);
	}
	return alike;
}

/* What a column has besides its type, and keeps under its name. */
typedef struct Belongings
{
	char *name;
	char *comment;
	Acl *acl;
} Belongings;

static List *
remove_columns(Relation view)
{
	Oid viewid = RelationGetRelid(view);
	List *columns = NIL;

	for (int attnum = 1; attnum <= RelationGetNumberOfAttributes(view); attnum++)
	{
		HeapTuple tuple = SearchSysCacheCopyAttNum(viewid, attnum);
		Belongings *column = palloc(sizeof(Belongings));
		bool isnull;
		Datum acl = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attacl, &isnull);

		*column = (Belongings){NameStr(((Form_pg_attribute) GETSTRUCT(tuple))->attname),
							   GetComment(viewid, RelationRelationId, attnum),
							   isnull ? NULL : DatumGetAclPCopy(acl)};
		columns = lappend(columns, column);
		DeleteComments(viewid, RelationRelationId, attnum);
		deleteSharedDependencyRecordsFor(RelationRelationId, viewid, attnum);
	}
	CommandCounterIncrement();
	deleteDependencyRecordsForClass(RelationRelationId, viewid, TypeRelationId, DEPENDENCY_NORMAL);
	deleteDependencyRecordsForClass(RelationRelationId, viewid, CollationRelationId,
									DEPENDENCY_NORMAL);
	return columns;
}

/* In one step, since the relation cache refuses a relation whose columns do not add up. */
static void
replace_columns(Oid viewid, TupleDesc desc)
{
	Relation attributes = table_open(AttributeRelationId, RowExclusiveLock);
	Relation classes = table_open(RelationRelationId, RowExclusiveLock);
	HeapTuple class = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(viewid));

	((Form_pg_class) GETSTRUCT(class))->relnatts = (int16) desc->natts;
	CatalogTupleUpdate(classes, &class->t_self, class);
	DeleteAttributeTuples(viewid);
	InsertPgAttributeTuples(attributes, desc, viewid, NULL, NULL);
	table_close(classes, RowExclusiveLock);
	table_close(attributes, RowExclusiveLock);
	CommandCounterIncrement();

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);
		ObjectAddress column = {RelationRelationId, viewid, i + 1};

		recordDependencyOn(&column, &(ObjectAddress){TypeRelationId, attribute->atttypid},
						   DEPENDENCY_NORMAL);
		if (OidIsValid(attribute->attcollation))
			recordDependencyOn(&column,
							   &(ObjectAddress){CollationRelationId, attribute->attcollation},
							   DEPENDENCY_NORMAL);
	}
}

static void
give_back(Oid viewid, Oid owner, const Belongings *column)
{
	HeapTuple tuple = SearchSysCacheCopyAttName(viewid, column->name);
	AttrNumber attnum = get_attnum(viewid, column->name);
	Relation attributes;
	Oid *roles;
	int nroles;

	if (tuple != NULL)
		CreateComments(viewid, RelationRelationId, attnum, column->comment);
	if (tuple == NULL || column->acl == NULL)
		return;
	attributes = table_open(AttributeRelationId, RowExclusiveLock);
	CatalogTupleUpdate(attributes, &tuple->t_self,
					   heap_modify_tuple_by_cols(
						   tuple, RelationGetDescr(attributes), 1, &(int){Anum_pg_attribute_attacl},
						   &(Datum){PointerGetDatum(column->acl)}, &(bool){false}));
	table_close(attributes, RowExclusiveLock);
	nroles = aclmembers(column->acl, &roles);
	updateAclDependencies(RelationRelationId, viewid, attnum, owner, 0, NULL, nroles, roles);
}

static void
change_columns(Oid viewid, Query *query, List **waiting)
{
	TupleDesc desc = ExecCleanTypeFromTL(query->targetList);
	List *changed = changed_columns(viewid, desc);
	List *columns;
	Relation view;
	bool alike;
	Oid owner;

	if (changed == NIL)
		return;
	view = relation_open(viewid, AccessExclusiveLock);
	CheckAttributeNamesTypes(desc, RELKIND_VIEW, 0);
	CheckTableNotInUse(view, "change the columns of");
	find_composite_type_dependencies(view->rd_rel->reltype, view, NULL);
	alike = have_like_bytes(RelationGetDescr(view), desc);

	/* A default would be lost, even that of a column which stays. */
	for (int attnum = 1; attnum <= RelationGetNumberOfAttributes(view); attnum++)
	{
		ObjectAddress column = {RelationRelationId, viewid, attnum};

		if (!list_member_int(changed, attnum) &&
			!TupleDescAttr(RelationGetDescr(view), attnum - 1)->atthasdef)
			continue;
		dependents_visit(&column, refuse_fixed, &viewid);
		if (!alike)
			dependents_visit(&column, empty_function, NULL);
	}
	if (desc->natts < RelationGetNumberOfAttributes(view))
		dependents_visit(&(ObjectAddress){RelationRelationId, viewid}, refuse_fixed_reader,
						 &viewid);
	take_texts(viewid, 0, alike, waiting);

	owner = view->rd_rel->relowner;
	columns = remove_columns(view);
	relation_close(view, NoLock);
	replace_columns(viewid, desc);
	foreach_ptr (Belongings, column, columns)
		give_back(viewid, owner, column);
	CommandCounterIncrement();
}

void
reshape_view(Oid viewid, Query *query)
{
	List *waiting = NIL;

	change_columns(viewid, query, &waiting);
	parse_each(&waiting);
}

char *
reshape_type_sql(const TargetEntry *column)
{
	Oid collation = exprCollation((Node *) column->expr);
	char *type = sql_type_name(exprType((Node *) column->expr), exprTypmod((Node *) column->expr));

	return OidIsValid(collation)
			   ? psprintf("%s COLLATE %s", type, generate_collation_name(collation))
			   : type;
}

/* USING would make core rewrite the table even for a longer varchar. */
void
reshape_table(Oid table, List *target_list, const char *value)
{
	Relation rel = relation_open(table, AccessExclusiveLock);
	TupleDesc wanted = ExecCleanTypeFromTL(target_list);
	List *commands = NIL;

	for (int i = 0; i < wanted->natts; i++)
	{
		Form_pg_attribute new = TupleDescAttr(wanted, i);
		int attnum = attnameAttNum(rel, NameStr(new->attname), false);
		Form_pg_attribute old =
			attnum > 0 ? TupleDescAttr(RelationGetDescr(rel), attnum - 1) : NULL;
		const char *name = quote_identifier(NameStr(new->attname));
		char *command;

		if (old == NULL || is_same_column(old, new))
			continue;
		command = psprintf("ALTER %s TYPE %s", name, reshape_type_sql(list_nth(target_list, i)));
		if (value != NULL ||
			!can_coerce_type(1, &old->atttypid, &new->atttypid, COERCION_ASSIGNMENT))
			command = psprintf("%s USING %s::%s", command, value ? value : name,
							   sql_type_name(new->atttypid, new->atttypmod));
		commands = lappend(commands, command);
	}
	relation_close(rel, NoLock);
	if (commands != NIL)
		sql_run("ALTER TABLE %s %s", sql_relation_name(table), sql_join(commands, ", "));
}
