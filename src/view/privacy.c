/*
 * privacy.c
 *    Who may read the tables in which a view stores its rows.
 *
 * They show more than the view does: groups that HAVING or a row_filter hides,
 * and raw rows.  Yet pg_dump must read them, which rules out policies, and
 * pg_stats must not, which rules out a hook.  So their SELECT privileges are
 * derived: a role has them if it has been granted the view and all that the view
 * reads.  Only direct grants count, since a change of membership fires no event.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/transam.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "parser/parser.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/foreach.h"
#include "base/mailbox.h"
#include "base/sql.h"
#include "split/stability.h"
#include "view/privacy.h"
#include "view/row_security.h"

/* The number of the lock, beside the job lock's 0, under which one session at a time decides. */
#define PRIVACY_LOCK 1

/* Set once a view holds rows that came from other tables than those that it reads now. */
#define OPTION_HAD_SOURCES "had_sources"

/* What lets a role see a table's rows, or find them out. */
#define REVEALING (ACL_SELECT | ACL_REFERENCES | ACL_TRIGGER)

/* The roles, maybe ACL_ID_PUBLIC, that an ACL gives any of these privileges. */
static List *
grantees(Datum value, AclMode privileges)
{
	Acl *acl = DatumGetAclP(value);
	List *roles = NIL;

	for (int i = 0; i < ACL_NUM(acl); i++)
		if (ACLITEM_GET_PRIVS(ACL_DAT(acl)[i]) & privileges)
			roles = list_append_unique_oid(roles, ACL_DAT(acl)[i].ai_grantee);
	return roles;
}

static Oid
owner_of(Oid relid)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));

	return tuple ? ((Form_pg_class) GETSTRUCT(tuple))->relowner : InvalidOid;
}

static List *
table_grantees(Oid relid, AclMode privileges)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	bool isnull;
	Datum acl;

	if (!HeapTupleIsValid(tuple))
		return NIL;
	acl = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_relacl, &isnull);
	return isnull ? list_make1_oid(owner_of(relid)) : grantees(acl, privileges);
}

static List *
column_grantees(Oid relid)
{
	List *roles = NIL;
	HeapTuple tuple;

	for (int attnum = 1; (tuple = SearchSysCacheCopy2(ATTNUM, ObjectIdGetDatum(relid),
													  Int16GetDatum(attnum))) != NULL;
		 attnum++)
	{
		bool isnull;
		Datum acl = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attacl, &isnull);

		if (!isnull)
			roles = list_concat_unique_oid(roles, grantees(acl, REVEALING));
	}
	return roles;
}

static List *
in_both(List *a, List *b)
{
	List *both = list_member_oid(a, ACL_ID_PUBLIC) ? list_copy(b) : NIL;
	ListCell *cell;

	foreach (cell, a)
		if (list_member_oid(b, lfirst_oid(cell)) || list_member_oid(b, ACL_ID_PUBLIC))
			both = list_append_unique_oid(both, lfirst_oid(cell));
	return both;
}

static bool
may_read_more(const Definition *def, Query *query)
{
	Footprint calls = row_security_calls_of(def);

	return calls.builds_statements || calls.relations != NIL ||
		   stability_calls_users_code((Node *) query) || contain_volatile_functions((Node *) query);
}

/* Adds all that a view reads, at any depth.  False if some of that cannot be told. */
static bool
collect_sources(Oid relid, List **sources)
{
	Definition *def = get_rel_relkind(relid) == RELKIND_VIEW ? definition_peek(relid) : NULL;
	Query *query = def != NULL ? definition_stored_query(def, PART_QUERY)
				   : get_rel_relkind(relid) == RELKIND_VIEW ? sql_view_query(relid)
															: NULL;
	bool known =
		def == NULL || (query != NULL && definition_option(def, OPTION_HAD_SOURCES) == NULL);
	List *relations = sql_query_relations(query);

	check_stack_depth();
	if (def != NULL && def->kind == KIND_INCREMENTAL &&
		def->target != definition_part(def, PART_ROWS))
		relations = lappend_oid(relations, def->target);

	/* The log of a view that reads one partition has rows of the others too. */
	if (def != NULL)
		relations = list_concat(relations, def->inputs);
	foreach_oid (relation, relations)
		if (!list_member_oid(*sources, relation))
		{
			*sources = lappend_oid(*sources, relation);
			known &= collect_sources(relation, sources);
		}

	/* A function may read any table, and the filter may be all that hides it. */
	return known && !(def != NULL && OidIsValid(definition_part(def, PART_ROW_FILTER)) &&
					  may_read_more(def, query));
}

static List *
in_reach_of(List *roles, Oid relid)
{
	ListCell *cell;

	foreach (cell, roles)
		if (object_aclcheck(NamespaceRelationId, get_rel_namespace(relid), lfirst_oid(cell),
							ACL_USAGE) != ACLCHECK_OK)
			roles = foreach_delete_current(roles, cell);
	return roles;
}

static List *
all_users_tables(void)
{
	Relation catalog = table_open(RelationRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	List *tables = NIL;
	HeapTuple tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_class class = (Form_pg_class) GETSTRUCT(tuple);

		if (class->oid >= FirstNormalObjectId && class->relkind == RELKIND_RELATION &&
			class->relpersistence != RELPERSISTENCE_TEMP && !class->relispartition &&
			!part_is_name(NameStr(class->relname)) &&
			!OidIsValid(getExtensionOfObject(RelationRelationId, class->oid)))
			tables = lappend_oid(tables, class->oid);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return tables;
}

static List *
add_grant(List *commands, bool grants, const char *privileges, Oid table, List *roles)
{
	List *names = NIL;

	foreach_oid (role, roles)
		names = lappend(names,
						role == ACL_ID_PUBLIC
							? "PUBLIC"
							: unconstify(char *, quote_identifier(GetUserNameFromId(role, false))));
	return roles == NIL ? commands
						: lappend(commands, psprintf(grants ? "GRANT %s ON %s TO %s"
															: "REVOKE %s ON %s FROM %s CASCADE",
													 privileges, sql_relation_name(table),
													 sql_join(names, ", ")));
}

/* Nothing guards the rows that a view has appended, so the others must not write them either. */
static List *
add_readers(List *commands, const Definition *def, Oid table, List *readers)
{
	bool is_target = table == def->target && def->kind == KIND_REFRESHABLE;
	List *others =
		list_union_oid(table_grantees(table, is_target ? ACL_ALL_RIGHTS_RELATION : REVEALING),
					   column_grantees(table));

	readers = list_append_unique_oid(list_copy(readers), def->owner);
	commands = add_grant(commands, false, is_target ? "ALL" : "SELECT, REFERENCES, TRIGGER", table,
						 list_difference_oid(others, readers));
	return add_grant(commands, true, "SELECT", table,
					 list_difference_oid(readers, table_grantees(table, ACL_SELECT)));
}

/* The commands that give its parts the privileges that they should have. */
static List *
derive(const Definition *def, List *sources, bool known, bool is_blanket)
{
	static const Part storage[] = {PART_ROWS, PART_SLICES, PART_INBOX, PART_GAPS, PART_PRESENT};
	static const Part queries[] = {PART_QUERY, PART_BLOCK};
	List *readers = table_grantees(def->relid, ACL_SELECT);
	List *commands = NIL;
	bool secured = false;

	foreach_oid (source, sources)
	{
		readers = in_reach_of(in_both(readers, table_grantees(source, ACL_SELECT)), source);
		secured |= row_security_is_enabled(source);

		/* REASSIGN OWNED can take it from its owner, which only a preloaded library would see. */
		if (post_office == NULL)
			readers = list_delete_oid(readers, owner_of(source));
	}

	/* A detached view's source may be gone, so that to have every table says little. */
	if (!known && !OidIsValid(definition_part(def, PART_QUERY)))
	{
		Oid rows = definition_part(def, PART_ROWS);

		if (!is_blanket)
			readers = in_both(readers, table_grantees(rows, ACL_SELECT));
		secured |= row_security_is_enabled(rows);
	}

	for (size_t i = 0; i < lengthof(storage); i++)
	{
		Oid table = definition_part(def, storage[i]);

		if (!OidIsValid(table))
			continue;
		commands = add_readers(commands, def, table, readers);

		/* With no policy, this hides it from pg_read_all_data as its source's policies do. */
		if (row_security_is_enabled(table) != secured)
			commands = lappend(commands,
							   psprintf("ALTER TABLE %s %s ROW LEVEL SECURITY",
										sql_relation_name(table), secured ? "ENABLE" : "DISABLE"));
	}

	/* A sharded view's links would read its shards' totals under a mapping for PUBLIC. */
	foreach_oid (member, def->kind == KIND_SHARDED && OidIsValid(definition_part(def, PART_TOTALS))
							 ? find_all_inheritors(definition_part(def, PART_TOTALS), NoLock, NULL)
							 : NIL)
		commands = add_readers(commands, def, member, NIL);

	/* As views, these read the sources with the reader's rights, but past their schemas'. */
	for (size_t i = 0; i < lengthof(queries); i++)
	{
		Oid view = part_find_relation(def->namespace, part_name(def->name, queries[i]), def->owner);

		if (OidIsValid(view))
			commands = add_readers(commands, def, view,
								   in_both(readers, table_grantees(view, ACL_SELECT)));
	}
	return commands;
}

/*
 * As a superuser, since a REVOKE must not fail because the owner has lost its schema.
 * A grant is not run as a statement, whose event trigger would bring us back here.
 */
static void
run_commands(List *commands)
{
	OwnerContext context;

	owner_enter(&context, BOOTSTRAP_SUPERUSERID, list_make1(owner_empty_search_path()));
	foreach_ptr (char, command, commands)
	{
		Node *statement = linitial_node(RawStmt, raw_parser(command, RAW_PARSE_DEFAULT))->stmt;

		if (IsA(statement, GrantStmt))
			ExecuteGrantStmt((GrantStmt *) statement);
		else
			sql_run("%s", (char *) command);
		CommandCounterIncrement();
	}
	owner_leave(&context);
}

/* Is it on one of these relations, or on one of their schemas? */
static bool
bears_on(const GrantStmt *grant, List *relids)
{
	if (grant->objtype == OBJECT_TABLE && grant->targtype == ACL_TARGET_OBJECT)
		return true;
	foreach_oid (relid, relids)
	{
		char *schema = get_namespace_name(get_rel_namespace(relid));

		if (schema != NULL && list_member(grant->objects, makeString(schema)))
			return true;
	}
	return false;
}

/*
 * A GRANT on the view and a REVOKE on its source must not each miss the other.  So what
 * changes nothing locks too, unless it is a GRANT, which it is safe to miss.
 */
static void
protect(const Definition *def, const GrantStmt *grant)
{
	Definition *nested = definition_find(definition_part(def, PART_ROWS));
	bool gives = grant != NULL && grant->is_grant;
	bool is_blanket = gives && grant->targtype == ACL_TARGET_ALL_IN_SCHEMA;
	List *sources = list_make1_oid(def->relid);
	bool known = collect_sources(def->relid, &sources);

	if (!known)
		sources = list_concat(sources, all_users_tables());
	if (grant != NULL && !bears_on(grant, sources))
		return;
	if (!gives || derive(def, sources, known, is_blanket) != NIL)
	{
		LockDatabaseObject(RelationRelationId, def->relid, PRIVACY_LOCK, ExclusiveLock);
		run_commands(derive(def, sources, known, is_blanket));
	}
	if (nested != NULL)
		protect(nested, grant);
}

void
privacy_protect_storage(const Definition *def)
{
	protect(def, NULL);
}

void
privacy_follow_query(Definition *def, List *old_relations)
{
	List *relations = sql_query_relations(definition_stored_query(def, PART_QUERY));

	if (old_relations == NIL || list_difference_oid(old_relations, relations) != NIL)
	{
		definition_set_option(def, OPTION_HAD_SOURCES, "on");
		definition_store(def);
	}
}

/* All commands take their locks in one order. */
static void
protect_all(List *defs, const GrantStmt *grant)
{
	list_sort(defs, definition_compare);
	foreach_ptr (Definition, def, defs)
		protect(def, grant);
}

static List *
views_bearing_on(Oid relid)
{
	Definition *def = definition_peek(relid);
	List *defs = list_concat(definition_list_readers(relid), definition_list_by_target(relid));

	if (get_rel_name(relid) != NULL && has_subclass(relid))
		defs = list_concat(defs, definition_list_by_source(relid));

	/* A view's own table may have an engine, and so be both a part and a state table. */
	while (def != NULL && definition_format_is_known(def) && definition_of_part(def->relid))
		def = definition_of_part(def->relid);
	return def != NULL && definition_format_is_known(def) ? lappend(defs, def) : defs;
}

void
privacy_follow_relation(Oid relid)
{
	protect_all(views_bearing_on(relid), NULL);
}

void
privacy_follow_grant(const GrantStmt *grant)
{
	List *defs = NIL;

	if (grant->objtype == OBJECT_TABLE && grant->targtype == ACL_TARGET_OBJECT)
		foreach_ptr (RangeVar, object, grant->objects)
			defs = list_concat(defs, views_bearing_on(RangeVarGetRelid(object, NoLock, true)));
	else if (grant->objtype == OBJECT_TABLE || grant->objtype == OBJECT_SCHEMA)
		defs = definition_list();
	protect_all(defs, grant);
}

void
privacy_follow_owners(void)
{
	protect_all(definition_list(), NULL);
}
