/*
 * store.c
 *    Making and storing definitions, and the parts that are queries.
 *
 * definition.c describes the stored form.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "commands/trigger.h"
#include "commands/view.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "base/citus.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "base/wakeup.h"
#include "definition/definition.h"
#include "definition/dependents.h"
#include "definition/holder.h"

/* Set while store() writes, whose callers have checked privileges. */
static bool storing = false;

/* We replace parts without asking, so nothing else may have their names. */
void
definition_check_part_names(const Definition *def, Oid rows)
{
	foreach_ptr (PartObject, object, part_list(def->namespace, def->name, def->owner))
		if (object->part != PART_ROWS || object->address.objectId != rows)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
					errmsg("%s has a name that %s \"%s\" needs",
						   getObjectDescription(&object->address, false),
						   def->kind == KIND_STATE_TABLE ? "the engine of" : "view", def->name),
					errhint("Rename or drop it."));
}

Definition *
definition_new(DefinitionKind kind, Oid namespace, const char *name)
{
	Definition *def = palloc0(sizeof(Definition));

	definition_require_update();
	def->format = FORMAT_CURRENT;
	def->kind = kind;
	def->namespace = namespace;
	def->name = pstrdup(name);
	def->owner = GetUserId();
	def->settings = owner_current_settings();
	return def;
}

static int
compare_by_name(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst_node(DefElem, a)->defname, lfirst_node(DefElem, b)->defname);
}

/* As a regconfig, a user's text search configuration is followed when renamed, and not dropped. */
static bool
names_configuration(const DefElem *setting)
{
	char *value = strVal(setting->arg);

	return strcmp(setting->defname, "default_text_search_config") == 0 &&
		   strchr(value, '.') != NULL &&
		   get_ts_config_oid(textToQualifiedNameList(cstring_to_text(value)), true) >=
			   FirstNormalObjectId;
}

static char *
definition_text(const Definition *def)
{
	List *options = list_copy(def->options);
	StringInfoData text;

	/* So that equal views have equal dumps, however they came to be. */
	list_sort(options, compare_by_name);
	initStringInfo(&text);
	appendStringInfo(
		&text, "SELECT %d AS format, %s::pg_catalog.text AS kind, %s::pg_catalog.text AS name",
		def->format, quote_literal_cstr(definition_kind_name(def->kind)),
		quote_literal_cstr(def->name));
	if (OidIsValid(def->source))
		appendStringInfo(&text, ", matview_ch.watched('%u'::pg_catalog.regclass) AS source",
						 def->source);
	foreach_oid (input, def->inputs)
		appendStringInfo(&text, ", matview_ch.watched('%u'::pg_catalog.regclass) AS input_%d",
						 input, foreach_current_index(input) + 1);
	if (OidIsValid(def->target))
		appendStringInfo(&text, ", '%u'::pg_catalog.regclass AS target", def->target);
	foreach_ptr (DefElem, element, list_concat(options, def->settings))
		appendStringInfo(&text, ", %s%s::pg_catalog.text AS %s",
						 quote_literal_cstr(strVal(element->arg)),
						 names_configuration(element) ? "::pg_catalog.regconfig" : "",
						 quote_identifier(element->defname));
	return text.data;
}

static void
create_stored_form(const Definition *def)
{
	ObjectAddress *holder;
	Oid sealed;

	definition_store_query(def, PART_DEFINITION, definition_text(def));
	holder = definition_part_object(def, PART_DEFINITION);
	sealed = holder->classId == RelationRelationId ? holder->objectId : def->relid;
	if (!OidIsValid(get_trigger_oid(sealed, SEAL_TRIGGER, true)))
		sql_run("CREATE TRIGGER " SEAL_TRIGGER " BEFORE DELETE ON %s WHEN (false) "
				"EXECUTE FUNCTION matview_ch.seal()",
				sql_relation_name(sealed));
}

static void
replace_stored_form(const Definition *def)
{
	holder_replace(definition_part_object(def, PART_DEFINITION), definition_text(def));
}

static void
store(Definition *def, void (*write)(const Definition *def))
{
	storing = true;
	PG_TRY();
	{
		write(def);
	}
	PG_FINALLY();
	{
		storing = false;
	}
	PG_END_TRY();
	def->defid = definition_part(def, PART_DEFINITION);
	definition_announce(def);
}

void
definition_store(Definition *def)
{
	Assert(definition_is_entered(def));
	store(def, create_stored_form);
}

void
definition_update(Definition *def)
{
	store(def, replace_stored_form);
}

void
definition_announce(const Definition *def)
{
	CacheInvalidateRelcacheByRelid(def->relid);
	foreach_oid (input, def->inputs)
		CacheInvalidateRelcacheByRelid(input);
	if (OidIsValid(def->source))
		CacheInvalidateRelcacheByRelid(def->source);
	wakeup_definitions_at_commit();
	CommandCounterIncrement();
}

bool
definition_is_being_stored(void)
{
	return storing;
}

static void
create_view(const Definition *def, Part part, const char *sql)
{
	sql_run("CREATE OR REPLACE VIEW %s WITH (security_invoker) AS %s",
			definition_part_sql(def, part), sql);
}

/* A view's own rule depends on it, in some versions. */
static bool
is_read(const ObjectAddress *holder)
{
	ListCell *cell;

	foreach (cell, holder && holder->classId == RelationRelationId
					   ? dependents_by_query(holder->objectId, 0)
					   : NIL)
		if (memcmp(lfirst(cell), holder, sizeof(ObjectAddress)) != 0)
			return true;
	return false;
}

/*
 * A shard's totals are read by name, and a dump of a Citus node must be able to leave all of
 * its view out, which pg_dump does only for relations.
 */
static bool
needs_view(const Definition *def, Part part)
{
	return strncmp(def->name, SHARD_VIEW_PREFIX, strlen(SHARD_VIEW_PREFIX)) == 0 ||
		   (part == PART_DEFINITION && get_rel_relkind(def->relid) == RELKIND_MATVIEW);
}

/* A function is changed in place, since a pg_dump that has listed it would write it out empty. */
void
definition_store_query(const Definition *def, Part part, const char *sql)
{
	ObjectAddress *holder = definition_part_object(def, part);

	Assert(definition_is_entered(def) && part_is_query(part));
	if (is_read(holder))
		create_view(def, part, sql);
	else if (holder != NULL && holder->classId == ProcedureRelationId && !needs_view(def, part))
		holder_replace(holder, sql);
	else
	{
		definition_drop_part(def, part);
		if (needs_view(def, part))
			create_view(def, part, sql);
		else
			holder_create(definition_part_sql(def, part), list_make1(unconstify(char *, sql)));
	}
}

void
definition_expose_part(const Definition *def, Part part)
{
	ObjectAddress *holder;

	/* Another session may be doing the same, so look again once we have the lock. */
	while ((holder = definition_part_object(def, part)) != NULL &&
		   holder->classId == ProcedureRelationId)
	{
		Query *query;

		Assert(definition_is_entered(def));
		holder_lock(holder, AccessExclusiveLock);
		if ((query = holder_query(holder)) != NULL || definition_part_is(def, part, holder))
		{
			definition_drop_part(def, part);
			if (query != NULL)
				create_view(def, part, sql_query_text(query));
		}
	}
}

void
definition_drop_part(const Definition *def, Part part)
{
	ObjectAddresses *objects = new_object_addresses();

	foreach_ptr (PartObject, object, part_list(def->namespace, def->name, def->owner))
		if (object->part == part && !citus_drop_with_copies(&object->address))
			add_exact_object_address(&object->address, objects);

	/* As an internal drop, this does not take the rest of the view along. */
	performMultipleDeletions(objects, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
}
