/*
 * migrate.c
 *    Bringing what an earlier release has stored to the current format.
 *
 * Format 2 has the tables of format 1, so no row is moved, and a view can be
 * migrated in the middle of a restore.  What it adds is made as the view's owner,
 * whose privileges a restore brings last; so that is tried again as they come.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"

#include "base/foreach.h"
#include "base/progress.h"
#include "base/sql.h"
#include "base/subtransaction.h"
#include "capture/capture.h"
#include "capture/guard.h"
#include "capture/returning.h"
#include "command/command.h"
#include "command/migrate.h"
#include "command/set_engine.h"
#include "definition/expression.h"
#include "definition/holder.h"
#include "definition/job_lock.h"
#include "definition/own_table.h"
#include "definition/restore.h"
#include "incremental/incremental.h"
#include "live/live.h"
#include "split/template.h"
#include "view/index.h"
#include "view/privacy.h"
#include "view/view.h"

static void
drop_helper(void *address)
{
	performDeletion(address, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
}

static void
lend_nothing(Oid helper)
{
	if (get_func_prokind(helper) == PROKIND_FUNCTION)
		sql_run("ALTER FUNCTION %s SECURITY INVOKER", format_procedure_qualified(helper));
}

/*
 * Those of format 1 lent the owner's rights to anyone.  One that a view downstream
 * still calls loses them.  Later helpers use earlier ones, so those go first.
 */
static void
replace_helpers(Definition *def)
{
	Node *ttl = expression_load(def, PART_TTL);
	List *helpers = NIL;
	PartObject *helper;

	while ((helper = part_find(def->namespace, def->name, def->owner, PART_HELPER,
							   list_length(helpers) + 1)) != NULL)
		helpers = lcons(&helper->address, helpers);
	if (helpers == NIL)
		return;

	live_publish_placeholder(def, "false");
	definition_drop_part(def, PART_BLOCK);
	foreach_ptr (ObjectAddress, object, helpers)
		if (subtransaction_try(drop_helper, object) != NULL)
			lend_nothing(object->objectId);

	/* A ttl is mapped to the storage through the view, which must first read that again. */
	expression_store(def, PART_TTL, NULL);
	live_regenerate(def);
	expression_store(def, PART_TTL, ttl);
}

static void
migrate_live(Definition *def, bool keeps_query)
{
	if (keeps_query && OidIsValid(def->source))
	{
		List *indexes = index_list(def->relid, def);

		replace_helpers(def);
		live_regenerate(def);

		/* The mean of integers is written otherwise now. */
		index_follow_columns(def, indexes);
	}

	/* A detached view has no query to make new ones from, but they need not lend its rights. */
	foreach_ptr (PartObject, object,
				 keeps_query && !OidIsValid(def->source)
					 ? part_list(def->namespace, def->name, def->owner)
					 : NIL)
		if (object->part == PART_HELPER)
			lend_nothing(object->address.objectId);
}

/* A restore may not have sealed its target's engine yet.  If it does, that will come here again. */
static void
migrate_incremental(Definition *def)
{
	Query *query = expression_unfiltered_query(def);

	guard_create_gaps(def);
	query->jointree->quals = template_expand(incremental_unbroken_sql(def), NIL, NULL);
	view_publish(def, sql_query_text(query), &(ViewRequest){0});
	if (definition_find(def->target) != NULL)
		incremental_follow_target(def->target);
}

static void
migrate_state_table(Definition *def)
{
	Engine *engine = engine_load(def);

	if (OidIsValid(def->source))
		definition_store_query(def, PART_BLOCK, engine_block_sql(engine));
	engine_store_ttl(def, engine, expression_load(def, PART_TTL));
	engine_create_final(def, engine_load(def));

	/* Readers now rely on the inbox, which 0.1.0 may have let miss keys. */
	gap_record_alone(def, GAP_TRIGGERS);
	incremental_follow_target(def->relid);
}

static void
stop_truncation(Oid table)
{
	if (get_rel_relkind(table) == RELKIND_RELATION)
		sql_run("ALTER TABLE %s SET (" NO_TRUNCATION ")", sql_relation_name(table));
}

/*
 * Format 1 kept each query in a view.  One that reads nothing stays so: it may be the stand-in
 * of a dump, whose query a parallel restore has yet to bring.
 */
static void
store_queries_anew(const Definition *def)
{
	foreach_ptr (PartObject, object, part_list(def->namespace, def->name, def->owner))
		if (part_is_query(object->part) && object->part != PART_DEFINITION &&
			object->address.classId == RelationRelationId &&
			get_rel_relkind(object->address.objectId) == RELKIND_VIEW &&
			holder_query(&object->address)->rtable != NIL)
			definition_store_query(def, object->part,
								   sql_query_text(holder_query(&object->address)));
}

void
migrate_definition(Definition *def, bool keeps_query)
{
	Definition *upstream = definition_upstream(def);
	Oid source = upstream ? InvalidOid : def->source;
	OwnerContext context;

	check_stack_depth();
	if (def->format == FORMAT_CURRENT)
		return;
	definition_require_update();
	if (upstream != NULL)
		migrate_definition(upstream, true);

	/* Outside the update, which holds jobs off, a worker may be in a long one. */
	progress_interrupt(def->relid, INTERRUPTED_TO_YIELD);
	if (def->kind == KIND_LIVE || def->kind == KIND_INCREMENTAL)
		LockRelationOid(def->relid, AccessExclusiveLock);
	job_lock(def->relid);
	if (definition_require(def->relid, NoLock)->format == FORMAT_CURRENT)
	{
		*def = *definition_require(def->relid, NoLock);
		return;
	}

	/* A restore's own CREATE TRIGGER does this. */
	if (OidIsValid(source) && !restore_in_session())
		capture_mend(source, MEND_ENABLED);
	else if (OidIsValid(def->source))
		capture_block_writers(definition_root_source(def));

	def->format = FORMAT_CURRENT;
	def->settings = lappend(def->settings, owner_given_setting("quote_all_identifiers", "off"));
	definition_enter(&context, def);
	if (def->kind == KIND_LIVE)
		migrate_live(def, keeps_query);
	else if (def->kind == KIND_INCREMENTAL)
		migrate_incremental(def);
	else if (def->kind == KIND_STATE_TABLE)
		migrate_state_table(def);
	else if (OidIsValid(source))
	{
		guard_create_gaps(def);
		returning_give_id(def);
	}
	if (def->kind != KIND_INCREMENTAL)
		stop_truncation(definition_part(def, PART_ROWS));
	stop_truncation(definition_part(def, PART_INBOX));
	store_queries_anew(def);
	definition_store(def);
	guard_storage(def);
	view_refuse_writes(def);
	privacy_protect_storage(def);
	owner_leave(&context);
}

/* Its query is split by what it knows of the views that it reads. */
static bool
reads_unsealed_view(const Definition *def)
{
	foreach_oid (relid, sql_query_relations(definition_stored_query(def, PART_QUERY)))
		if (get_rel_relkind(relid) == RELKIND_VIEW && definition_find_unsealed(relid) != NULL &&
			(definition_find(relid) == NULL || reads_unsealed_view(definition_find(relid))))
			return true;
	return false;
}

static void
migrate_relation(void *relid)
{
	Definition *def = definition_find(*(Oid *) relid);

	if (def != NULL && !(def->kind == KIND_LIVE && reads_unsealed_view(def)))
		migrate_definition(def, true);
}

/* Its totals were chosen when there was no other plan. */
static void
replan_relation(void *relid)
{
	view_replan(*(Oid *) relid);
}

static ErrorData *
try_one(void (*step)(void *relid), Oid relid)
{
	bool was_creating = creating_extension;
	ErrorData *error;

	/* Or its parts would become members of the extension, which pg_dump leaves out. */
	creating_extension = false;
	error = subtransaction_try(step, &relid);
	creating_extension = was_creating;
	if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	return error;
}

static void
try_each(List *defs, int elevel)
{
	foreach_ptr (Definition, def, defs)
	{
		ErrorData *error;

		if (def->format != FORMAT_CURRENT && has_privs_of_role(GetUserId(), def->owner) &&
			(error = try_one(migrate_relation, def->relid)) != NULL)
			ereport(elevel, errcode(error->sqlerrcode),
					errmsg("could not migrate %s: %s", definition_name_sql(def), error->message),
					errdetail("It goes on working as it did, without what is new in this release."),
					errhint("Remove the cause, and call matview_ch.migrate()."));
	}
}

void
migrate_all(int elevel)
{
	try_each(definition_list(), elevel);

	/* A restore goes on to use the parts that its dump names. */
	foreach_ptr (Definition, def, restore_in_session() ? NIL : definition_list())
	{
		ErrorData *error;

		if (def->kind == KIND_LIVE && def->format == FORMAT_CURRENT && OidIsValid(def->source) &&
			has_privs_of_role(GetUserId(), def->owner) &&
			(error = try_one(replan_relation, def->relid)) != NULL)
			ereport(NOTICE, errmsg("live view %s keeps its plan: %s", definition_name_sql(def),
								   error->message));
	}
}

/* Of two sessions that seal a view and the one that it reads, the second must see both. */
void
migrate_restored(const Definition *def)
{
	if (def->format == FORMAT_CURRENT || !sql_extension_is_updated())
		return;
	LockDatabaseObject(ExtensionRelationId, get_extension_oid(EXTENSION_NAME, false), 1,
					   ExclusiveLock);
	try_each(lcons(unconstify(Definition *, def), definition_list_readers(def->relid)), DEBUG1);
}

void
migrate_before_grant(GrantStmt *grant)
{
	if (grant->targtype != ACL_TARGET_OBJECT || !restore_in_session())
		return;

	/* A migrated view has lost its views and foreign tables.  All tables in no schema are none. */
	if (grant->objtype == OBJECT_TABLE && list_length(grant->objects) == 1 &&
		part_is_name(linitial_node(RangeVar, grant->objects)->relname) &&
		!OidIsValid(RangeVarGetRelid(linitial(grant->objects), NoLock, true)))
	{
		grant->targtype = ACL_TARGET_ALL_IN_SCHEMA;
		grant->objects = NIL;
	}
	foreach_ptr (ObjectWithArgs, function, grant->objtype == OBJECT_FUNCTION ? grant->objects : NIL)
	{
		if (part_is_name(strVal(llast(function->objname))))
			*function =
				(ObjectWithArgs){T_ObjectWithArgs, function->objname, .args_unspecified = true};
	}
}

void
migrate_before_alter(AlterTableStmt *alter)
{
	RangeVar *name = alter->relation;

	if (restore_in_session() && name->schemaname != NULL &&
		strcmp(name->schemaname, EXTENSION_SCHEMA) == 0 &&
		OidIsValid(get_relname_relid(name->relname, get_namespace_oid(RUN_SCHEMA, true))))
		name->schemaname = RUN_SCHEMA;
}
