/*
 * store.c
 *    Making and storing definitions, and the parts that are views.
 *
 * definition.c describes the stored form.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "commands/view.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/varlena.h"

#include "base/citus.h"
#include "base/sql.h"
#include "base/wakeup.h"
#include "definition/definition.h"

/* Set while store() writes, whose callers have checked privileges. */
static bool storing = false;

/* We replace parts without asking, so nothing else may have their names. */
void
definition_check_part_names(const Definition *def, Oid rows)
{
	ListCell *cell;

	foreach (cell, part_list(def->namespace, def->name, def->owner))
	{
		PartObject *object = lfirst(cell);

		if (object->part != PART_ROWS || object->address.objectId != rows)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
					errmsg("%s has a name that %s \"%s\" needs",
						   getObjectDescription(&object->address, false),
						   def->kind == KIND_STATE_TABLE ? "the engine of" : "view", def->name),
					errhint("Rename or drop it."));
	}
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
	ListCell *cell;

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
	foreach (cell, def->inputs)
		appendStringInfo(&text, ", matview_ch.watched('%u'::pg_catalog.regclass) AS input_%d",
						 lfirst_oid(cell), foreach_current_index(cell) + 1);
	if (OidIsValid(def->target))
		appendStringInfo(&text, ", '%u'::pg_catalog.regclass AS target", def->target);
	foreach (cell, list_concat(options, def->settings))
	{
		DefElem *element = lfirst(cell);

		appendStringInfo(&text, ", %s%s::pg_catalog.text AS %s",
						 quote_literal_cstr(strVal(element->arg)),
						 names_configuration(element) ? "::pg_catalog.regconfig" : "",
						 quote_identifier(element->defname));
	}
	return text.data;
}

static void
create_stored_form(const Definition *def)
{
	definition_store_view(def, PART_DEFINITION, definition_text(def));
	sql_run("CREATE TRIGGER " SEAL_TRIGGER " AFTER INSERT ON %s EXECUTE FUNCTION matview_ch.seal()",
			definition_part_sql(def, PART_DEFINITION));
}

/* CREATE OR REPLACE VIEW would ask for the CREATE privilege too. */
static void
replace_stored_rule(const Definition *def)
{
	StoreViewQuery(def->defid, sql_parse_select(definition_text(def)), true);
	CommandCounterIncrement();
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
	store(def, replace_stored_rule);
}

void
definition_announce(const Definition *def)
{
	ListCell *cell;

	CacheInvalidateRelcacheByRelid(def->relid);
	foreach (cell, def->inputs)
		CacheInvalidateRelcacheByRelid(lfirst_oid(cell));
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

void
definition_store_view(const Definition *def, Part part, const char *sql)
{
	Assert(definition_is_entered(def));
	definition_drop_part(def, part);
	sql_run("CREATE VIEW %s WITH (security_invoker) AS %s", definition_part_sql(def, part), sql);
}

void
definition_drop_part(const Definition *def, Part part)
{
	ObjectAddresses *objects = new_object_addresses();
	ListCell *cell;

	foreach (cell, part_list(def->namespace, def->name, def->owner))
		if (((PartObject *) lfirst(cell))->part == part &&
			!citus_drop_with_copies(&((PartObject *) lfirst(cell))->address))
			add_exact_object_address(&((PartObject *) lfirst(cell))->address, objects);

	/* As an internal drop, this does not take the rest of the view along. */
	performMultipleDeletions(objects, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
}
