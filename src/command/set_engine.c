/*
 * set_engine.c
 *    set_engine: making an ordinary table a state table, or changing its engine.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/catalog.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "parser/parse_coerce.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/citus.h"
#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "base/wakeup.h"
#include "capture/capture.h"
#include "capture/guard.h"
#include "command/set_engine.h"
#include "definition/expression.h"
#include "definition/identity.h"
#include "definition/job_lock.h"
#include "definition/tree.h"
#include "incremental/incremental.h"
#include "split/bucket.h"
#include "split/ttl.h"
#include "target/measures.h"
#include "view/privacy.h"
#include "view/row_security.h"

#define NULL_ACCESS_METHOD "matview_ch_null"

static void
refuse_table(Relation rel, const char *detail, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("cannot give \"%s\" this engine", RelationGetRelationName(rel)),
			errdetail("%s", detail), errhint("%s", hint));
}

static void
check_table(Relation rel)
{
	char relkind = rel->rd_rel->relkind;

	if ((relkind != RELKIND_RELATION && relkind != RELKIND_PARTITIONED_TABLE) ||
		IsSystemRelation(rel) || rel->rd_rel->relpersistence == RELPERSISTENCE_TEMP)
		refuse_table(rel, "It is not an ordinary or partitioned table that outlasts the session.",
					 "Set the engine on such a table; for a view, on its target.");
	citus_refuse(RelationGetRelid(rel), "a state table");
	if (tree_parents(RelationGetRelid(rel)) != NIL)
		refuse_table(rel, "It is a partition or inheritance child.",
					 "Set the engine on the parent.");
	if (OidIsValid(rel->rd_rel->reloftype) ||
		(relkind == RELKIND_RELATION && find_inheritance_children(RelationGetRelid(rel), NoLock)))
		refuse_table(rel, "It is a typed table, or has inheritance children.",
					 "Use a plain or partitioned table.");
	CheckTableNotInUse(rel, "set the engine of");
}

static Definition *
new_definition(Relation rel)
{
	Definition *def =
		definition_new(KIND_STATE_TABLE, RelationGetNamespace(rel), RelationGetRelationName(rel));
	Definition *whole = definition_of_part(RelationGetRelid(rel));

	if (whole != NULL && (whole->kind == KIND_LIVE || whole->target != RelationGetRelid(rel)))
		refuse_table(rel, psprintf("It is an internal part of \"%s\".", whole->name),
					 "Use a table of your own.");
	def->relid = RelationGetRelid(rel);
	def->owner = rel->rd_rel->relowner;
	definition_check_part_names(def, InvalidOid);
	return def;
}

static const char *
choose(const char *given, const char *stored)
{
	const char *value = given != NULL ? given : stored;

	return value != NULL && value[0] != '\0' ? value : NULL;
}

/* For a merging engine, an empty order_by is a key with no parts. */
static EngineRequest
complete_request(const EngineRequest *given, const EngineRequest *stored)
{
	EngineRequest request = {
		.engine = given->engine != NULL ? given->engine : stored->engine,
		.order_by = given->order_by != NULL ? given->order_by : stored->order_by,
		.merge_with = choose(given->merge_with, stored->merge_with),
		.version = choose(given->version, stored->version),
		.is_deleted = choose(given->is_deleted, stored->is_deleted),
		.ttl = choose(given->ttl, stored->ttl),
	};

	if (pg_strcasecmp(request.engine, engine_name(ENGINE_NULL)) == 0)
		request.order_by = choose(request.order_by, NULL);
	return request;
}

static bool
merges_alike(const Engine *a, const Engine *b)
{
	return a != NULL && a->kind == b->kind && equal(a->keys, b->keys) &&
		   equal(a->rules, b->rules) && a->version == b->version && a->is_deleted == b->is_deleted;
}

static bool
is_empty(Relation rel)
{
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TupleTableSlot *slot = table_slot_create(rel, NULL);
	TableScanDesc scan = table_beginscan(rel, snapshot, 0, NULL);
	bool empty = !table_scan_getnextslot(scan, ForwardScanDirection, slot);

	table_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
	UnregisterSnapshot(snapshot);
	return empty;
}

static void
set_access_method(const Definition *def, bool discards)
{
	Relation rel = table_open(def->relid, AccessExclusiveLock);
	bool discarded = rel->rd_rel->relam == get_table_am_oid(NULL_ACCESS_METHOD, false);

	if (discards && rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		refuse_table(rel, "A table that stores nothing has no use for partitions.",
					 "Use a table that is not partitioned.");
	if (discards && !is_empty(rel))
		refuse_table(rel, "It has rows, which the null engine would lose.", "Truncate it first.");
	table_close(rel, NoLock);
	if (discards != discarded)
		sql_run("ALTER TABLE %s SET ACCESS METHOD %s", definition_name_sql(def),
				discards ? NULL_ACCESS_METHOD : "heap");
}

void
engine_outlive_extension(const Definition *def)
{
	if (def->kind == KIND_STATE_TABLE && get_rel_name(def->relid) != NULL)
	{
		OwnerContext context;

		definition_enter(&context, def);
		set_access_method(def, false);
		owner_leave(&context);
	}
}

static void
ensure_index(const Definition *def, List *exprs, const char *options)
{
	List *items = NIL;

	if (exprs == NIL || engine_has_index(def->relid, exprs))
		return;
	foreach_ptr (Node, expr, exprs)
		items = lappend(items, psprintf("(%s)", sql_expression_text(expr, def->relid, NULL)));
	sql_run("CREATE INDEX ON %s (%s) %s", definition_name_sql(def), sql_join(items, ", "), options);
	if (!engine_has_index(def->relid, exprs))
		elog(ERROR, "new index of \"%s\" does not match its key", def->name);
}

static void
create_inbox(Definition *def, const Engine *engine)
{
	char *inbox = definition_part_sql(def, PART_INBOX);

	capture_attach(def->relid);
	def->source = def->relid;
	definition_store_query(def, PART_BLOCK, engine_block_sql(engine));
	sql_run("CREATE TABLE %s USING heap WITH (" NO_TRUNCATION ") AS %s WITH NO DATA", inbox,
			definition_subquery_sql(def, PART_BLOCK));
	identity_provide(definition_part(def, PART_INBOX));
	guard_storage(def);
	privacy_protect_storage(def);
	engine_queue_unmerged(def, engine);
}

/* It runs with the reader's rights, so anyone may call it. */
void
engine_create_final(const Definition *def, const Engine *engine)
{
	char *name = definition_part_sql(def, PART_FINAL);
	List *aliases = NIL;

	Assert(definition_is_entered(def));
	definition_drop_part(def, PART_FINAL);

	/* Outside parentheses, a column called begin would keep psql from splitting a dump. */
	for (int i = 0; i < engine->desc->natts; i++)
		if (!TupleDescAttr(engine->desc, i)->attisdropped)
			aliases = lappend(aliases, psprintf("c%d", i + 1));
	sql_run("CREATE FUNCTION %s() RETURNS SETOF %s LANGUAGE sql STABLE "
			"BEGIN ATOMIC SELECT * FROM (%s) AS merged (%s); END",
			name, definition_name_sql(def), engine_final_sql(engine, NULL),
			sql_join(aliases, ", "));
	sql_run("GRANT EXECUTE ON FUNCTION %s() TO PUBLIC", name);
}

static void
mention_unmerged_numbers(const Engine *engine)
{
	for (int i = 0; engine_traits[engine->kind].merge == MERGES_COLUMNS &&
					!engine_traits[engine->kind].sums && i < engine->desc->natts;
		 i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(engine->desc, i);

		if (engine->columns[i].role == ROLE_KEPT && !engine->columns[i].places_row &&
			!engine->columns[i].is_serial && !attribute->attidentity &&
			TypeCategory(attribute->atttypid) == TYPCATEGORY_NUMERIC)
			ereport(NOTICE,
					errmsg("column \"%s\" will keep just one of its values in a merge",
						   NameStr(attribute->attname)),
					errhint("To combine them, name an aggregate in merge_with."));
	}
}

static void
replace_engine(Definition *def, const Engine *old, Engine *engine)
{
	static const Part parts[] = {PART_FINAL, PART_ENGINE, PART_BLOCK, PART_INBOX};

	incremental_release_target(def->relid, NIL);
	for (size_t i = 0; i < lengthof(parts); i++)
		definition_drop_part(def, parts[i]);

	set_access_method(def, engine_traits[engine->kind].stores_nothing);
	engine_set_arrival_column(def, old, engine);
	mention_unmerged_numbers(engine);
	def->source = InvalidOid;
	if (engine_merges(engine))
		create_inbox(def, engine);
	engine_store(def, engine);
}

/* With the condition that readers use, since a view of another owner could not make its helpers. */
void
engine_store_ttl(const Definition *def, const Engine *engine, Node *ttl)
{
	Assert(definition_is_entered(def));
	if (part_find(def->namespace, def->name, def->owner, PART_HELPER, 1) != NULL)
	{
		incremental_release_target(def->relid, NIL);
		definition_drop_part(def, PART_FINAL);
		definition_drop_part(def, PART_TTL);
		definition_drop_part(def, PART_HELPER);
	}
	if (ttl == NULL || !engine_merges(engine))
		expression_store(def, PART_TTL, ttl);
	else
		definition_store_query(def, PART_TTL,
							   psprintf("SELECT %s AS value, %s AS expired FROM %s AS t",
										sql_expression_text(ttl, def->relid, "t"),
										ttl_expired_sql(def, ttl, def->relid, "t"),
										definition_name_sql(def)));
}

static void
set_ttl(const Definition *def, const Engine *engine, const char *text)
{
	Node *ttl = text != NULL ? expression_parse(def, PART_TTL, text) : NULL;
	Bucket *bucket = ttl != NULL ? bucket_analyze(ttl) : NULL;

	if (contain_volatile_functions(ttl))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("ttl must not use a volatile function"),
				errhint("Write something like day + interval '90 days'."));
	engine_store_ttl(def, engine, ttl);
	if (bucket != NULL)
		ensure_index(def, list_make1(bucket->column), "");
}

/* A call that changes nothing repairs: it finds rows that were loaded with triggers off. */
static void
apply_request(Definition *def, const EngineRequest *given)
{
	Engine *old = OidIsValid(def->defid) ? engine_load(def) : NULL;
	EngineRequest none = {.engine = engine_name(ENGINE_PLAIN)};
	EngineRequest request = complete_request(
		given, given->engine == NULL && old != NULL ? engine_request(def, old) : &none);
	Engine *engine = engine_parse(def->relid, &request);
	bool changes = !merges_alike(old, engine);
	bool was_source = OidIsValid(def->source);

	if (changes)
		replace_engine(def, old, engine);
	else if (engine_merges(engine) && given->engine == NULL && given->ttl == NULL)
	{
		definition_store_query(def, PART_BLOCK, engine_block_sql(old));
		engine_advance_arrival(def, old);
		engine_queue_unmerged(def, engine);
	}

	/* Equal keys are soon merged, so packing them would only keep a full page from being split. */
	ensure_index(def, engine->keys, engine_merges(engine) ? "WITH (deduplicate_items = off)" : "");
	set_ttl(def, engine, request.ttl);
	if (engine_merges(engine) || request.ttl != NULL)
		identity_provide(def->relid);
	engine_create_final(def, engine_load(def));
	definition_store(def);

	if (was_source && !OidIsValid(def->source))
		capture_release(def->relid);
	if (changes)
		incremental_check_target(def->relid);
	if (changes || engine_merges(engine))
		incremental_follow_target(def->relid);
	measures_check_writers(def->relid);
}

void
engine_set(Oid relid, const EngineRequest *request)
{
	Definition *def;
	OwnerContext context;
	Relation rel;

	definition_require_update();

	/* Readers lock a view and then its target. */
	definition_check_ownership(relid);
	incremental_lock_views(relid);
	rel = relation_open(relid, AccessExclusiveLock);
	definition_check_ownership(relid);
	check_table(rel);
	job_lock(relid);

	def = definition_find(relid);
	if (def == NULL)
		def = new_definition(rel);
	else if (request->engine != NULL)
		def->settings = owner_current_settings();
	else
		owner_adopt_search_path(def->settings);
	relation_close(rel, NoLock);

	definition_enter(&context, def);
	apply_request(def, request);
	owner_leave(&context);
}
