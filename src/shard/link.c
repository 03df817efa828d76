/*
 * link.c
 *    Where a partition's totals are, and the foreign tables through which they are read.
 *
 * A shard's view is named <prefix>_<place>_<columns><rows>, for checksums of
 * where its table is, of what it stores, and of which rows it counts, under what
 * options, and what their columns are called there.  So a read finds no totals
 * rather than wrong ones if a partition has changed unseen, if a shard or the
 * coordinator has been restored to another time, or if only some of them
 * committed a change.
 *
 * A link is a child of PART_TOTALS, which is how a dump keeps them together.
 * Its own child reads the status of its shard's view.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "port/pg_crc32c.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "live/live.h"
#include "shard/hold.h"
#include "shard/link.h"
#include "shard/request.h"
#include "split/stored.h"

#define VERSION_LENGTH 8

static const char *const age_labels[] = {
	[LINK_FIRST] = "link", [LINK_LATER] = "late", [LINK_PAST] = "past"};

static uint32
checksum(const char *text)
{
	pg_crc32c crc;

	INIT_CRC32C(crc);
	COMP_CRC32C(crc, text, strlen(text));
	FIN_CRC32C(crc);
	return crc;
}

static char *
option_of(List *options, const char *name, char *otherwise)
{
	foreach_node (DefElem, option, options)
		if (strcmp(option->defname, name) == 0)
			return defGetString(option);
	return otherwise;
}

static Oid
local_server(void)
{
	return get_foreign_server_oid(SHARDS_SERVER, false);
}

bool
link_is_local(const Link *link)
{
	return link->server == local_server();
}

char *
link_server_name(const Link *link)
{
	return link_is_local(link) ? NULL : GetForeignServer(link->server)->servername;
}

/* The deparser's text may change with PostgreSQL's version, so its checksums are stored. */
void
link_note_query(Definition *def)
{
	Query *block = request_block(def);
	char *rows =
		psprintf("%s %s", request_query(block, false, "", ""), request_object(request_keep(def)));

	block->jointree->quals = NULL;
	definition_set_option(
		def, OPTION_VERSION,
		psprintf("%04x%08x",
				 checksum(psprintf("%s %s", request_query(block, false, "", ""),
								   live_column_definitions(stored_columns_of(block)))) &
					 0xffff,
				 checksum(rows)));
}

/* Casts make the shard compute what the coordinator would, if their types differ. */
static void
map_columns(Link *link, Query *block, StringInfo names)
{
	Oid source = request_table_of(block);
	Bitmapset *used = NULL;
	List *columns = NIL;

	pull_varattnos((Node *) block->jointree->quals, 1, &used);
	pull_varattnos((Node *) block->targetList, 1, &used);
	for (int i = bms_next_member(used, -1); i >= 0; i = bms_next_member(used, i))
	{
		char *name = get_attname(source, i + FirstLowInvalidHeapAttributeNumber, false);
		AttrNumber attnum = get_attnum(link->partition, name);
		char *there = name;
		Oid type;
		int32 typmod;
		Oid collation;
		Oid output;
		bool is_varlena;

		get_atttypetypmodcoll(link->partition, attnum, &type, &typmod, &collation);
		type = getBaseTypeAndTypmod(type, &typmod);
		if (!link_is_local(link))
		{
			there =
				option_of(GetForeignColumnOptions(link->partition, attnum), "column_name", name);
			appendStringInfo(names, " %s", there);
			getTypeOutputInfo(type_is_array(type) ? get_element_type(type) : type, &output,
							  &is_varlena);
			link->outputs = request_add(link->outputs, there, get_func_name(output));
		}
		columns = lappend(columns, psprintf("%s::%s AS %s", quote_identifier(there),
											sql_type_name(type, typmod), quote_identifier(name)));
	}
	if (!link_is_local(link))
		link->from = psprintf("(SELECT %s FROM %s)", sql_join(columns, ", "), link->table);
}

/* Says where a foreign table's rows are. */
static Link *
locate(Link *link, Oid relid)
{
	ForeignTable *table = GetForeignTable(relid);

	link->server = table->serverid;
	link->schema =
		option_of(table->options, "schema_name", get_namespace_name(get_rel_namespace(relid)));
	link->table = quote_qualified_identifier(
		link->schema, option_of(table->options, "table_name", get_rel_name(relid)));
	return link;
}

static char *
place_of(const Link *link)
{
	return psprintf("_%08x_", checksum(psprintf("%s %s", GetForeignServer(link->server)->servername,
												link->table)));
}

static Link *
wanted_for(const Definition *def, Oid partition, Query *block, const Link *upstream)
{
	const char *version = definition_option(def, OPTION_VERSION);
	Link *link = palloc(sizeof(Link));
	StringInfoData rows;
	char *place;

	if (version == NULL || strlen(version) < VERSION_LENGTH ||
		!definition_option(def, OPTION_PREFIX))
		elog(ERROR, "the definition of \"%s\" is incomplete", def->name);
	initStringInfo(&rows);
	appendStringInfoString(&rows, version);
	*link = (Link){local_server(), get_namespace_name(def->namespace), NULL, partition,
				   sql_relation_name(partition)};
	if (get_rel_relkind(partition) == RELKIND_FOREIGN_TABLE)
		(void) locate(link, partition);
	place = place_of(link);
	if (upstream != NULL)
		link->table = quote_qualified_identifier(upstream->schema, upstream->name);
	link->from = link->table;
	if (upstream == NULL)
		map_columns(link, block, &rows);
	else
		appendStringInfoString(&rows, upstream->name);
	link->name = psprintf("%s%s%.4s%04x", definition_option(def, OPTION_PREFIX), place, version,
						  checksum(rows.data) & 0xffff);
	return link;
}

List *
link_wanted(const Definition *def, List *partitions)
{
	Definition *upstream = definition_upstream(def);
	Query *block = definition_stored_query(def, PART_BLOCK);
	List *upstreams = upstream ? link_wanted(upstream, partitions) : NIL;
	List *links = NIL;

	check_stack_depth();
	if (block == NULL)
		elog(ERROR, "the definition of \"%s\" is incomplete", def->name);
	compat_flatten_group_exprs(block);
	foreach_oid (partition, partitions)
		if (get_rel_relkind(partition) != RELKIND_PARTITIONED_TABLE)
			links = lappend(links,
							wanted_for(def, partition, block,
									   upstream ? list_nth(upstreams, list_length(links)) : NULL));
	return links;
}

List *
link_list(const Definition *def)
{
	Oid totals = definition_part(def, PART_TOTALS);
	List *links = NIL;

	foreach_oid (member,
				 OidIsValid(totals) ? find_inheritance_children(totals, AccessShareLock) : NIL)
	{
		ForeignTable *table = GetForeignTable(member);
		const char *label = strrchr(get_rel_name(table->relid), '_');
		Link *link = palloc(sizeof(Link));

		*link = (Link){table->serverid, option_of(table->options, "schema_name", ""),
					   part_whole_name(option_of(table->options, "table_name", ""), PART_TOTALS),
					   .relid = table->relid, .age = LINK_PAST};
		while (link->age > LINK_FIRST &&
			   (label == NULL || strstr(label, age_labels[link->age]) == NULL))
			link->age--;
		if (link->name != NULL && link_is_name(link->name))
			links = lappend(links, link);
	}
	return links;
}

static Link *
find(List *links, const char *name, size_t length)
{
	foreach_ptr (Link, link, links)
		if (strncmp(link->name, name, length) == 0)
			return link;
	return NULL;
}

Link *
link_find(List *links, const char *name)
{
	return find(links, name, NAMEDATALEN);
}

bool
link_is_name(const char *name)
{
	return DatumGetBool(DirectFunctionCall2Coll(
		textregexeq, C_COLLATION_OID, CStringGetTextDatum(name),
		CStringGetTextDatum("^" SHARD_VIEW_PREFIX "[a-z0-9_]*(_[0-9a-f]{8}){3}$")));
}

char *
link_stem(const char *name)
{
	return pnstrdup(name, strlen(name) - VERSION_LENGTH);
}

bool
link_stem_is_for(const char *stem, Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_FOREIGN_TABLE &&
		   strstr(stem, place_of(locate(&(Link){0}, relid))) != NULL;
}

Link *
link_find_place(List *links, const char *name)
{
	return find(links, name, strlen(name) - VERSION_LENGTH);
}

bool
link_is_current(const Link *link, const Link *wanted)
{
	return link->age != LINK_PAST && link->server == wanted->server &&
		   strcmp(link->name, wanted->name) == 0 && strcmp(link->schema, wanted->schema) == 0;
}

bool
link_has_same_columns(const Definition *def, const Link *link)
{
	const char *version = definition_option(def, OPTION_VERSION);

	return version != NULL && strncmp(strrchr(link->name, '_') + 1, version, 4) == 0;
}

/* Returns its name, as SQL. */
static char *
create_child(const Definition *def, const Link *link, const char *label, const char *columns,
			 const char *parent, const char *schema, const char *table)
{
	char *name = quote_qualified_identifier(
		get_namespace_name(def->namespace),
		ChooseRelationName("_mv", link->name, label, def->namespace, false));

	sql_run(
		"CREATE FOREIGN TABLE %s (%s) INHERITS (%s) SERVER %s OPTIONS (schema_name %s, table_name %s, "
		"async_capable 'true', fetch_size '10000', use_remote_estimate 'false', updatable 'false')",
		name, columns, parent, quote_identifier(GetForeignServer(link->server)->servername),
		quote_literal_cstr(schema), quote_literal_cstr(table));
	return name;
}

void
link_create(const Definition *def, Link *link, LinkAge age)
{
	char *name = create_child(def, link, age_labels[age], "", definition_part_sql(def, PART_TOTALS),
							  link->schema, part_name(link->name, PART_TOTALS));

	if (!link_is_local(link))
		create_child(def, link, "status",
					 "view pg_catalog.text, status pg_catalog.text, status_detail pg_catalog.text, "
					 "unmerged_rows pg_catalog.int8, total_bytes pg_catalog.int8",
					 name, EXTENSION_SCHEMA, "views");
}

void
link_drop(Link *link)
{
	if (OidIsValid(link->relid))
		performDeletion(&(ObjectAddress){RelationRelationId, link->relid}, DROP_CASCADE,
						PERFORM_DELETION_INTERNAL | PERFORM_DELETION_QUIETLY);
	CommandCounterIncrement();
}

char *
link_totals_sql(const Link *link)
{
	hold_check_read(link);
	return link_is_local(link)
			   ? quote_qualified_identifier(link->schema, part_name(link->name, PART_TOTALS))
			   : psprintf("ONLY %s", sql_relation_name(link->relid));
}

char *
link_status_sql(const Link *link)
{
	List *children = find_inheritance_children(link->relid, AccessShareLock);

	hold_check_read(link);
	return psprintf(
		"SELECT (SELECT ARRAY[status, status_detail, unmerged_rows::pg_catalog.text, "
		"total_bytes::pg_catalog.text] FROM %s WHERE view OPERATOR(pg_catalog.=) %s LIMIT 1)",
		children ? sql_relation_name(linitial_oid(children)) : "matview_ch.views",
		quote_literal_cstr(link->name));
}

/*
 * The table for requests lasts only for one.  It is made with a superuser's rights, so that
 * ending a shard's view needs no privilege on a schema.
 */
static char *
send_as(Oid role, const Link *link, List *request)
{
	char *name = psprintf("request_%d", MyProcPid);
	char *table = quote_qualified_identifier(EXTENSION_SCHEMA, name);
	OwnerContext context;
	List *rows;
	char **row;

	owner_enter(&context, BOOTSTRAP_SUPERUSERID, list_make1(owner_empty_search_path()));
	sql_run(
		"CREATE FOREIGN TABLE %s (request jsonb, answer text, bars_readers boolean) SERVER %s "
		"OPTIONS (table_name 'shard_requests', updatable 'true'); GRANT SELECT, INSERT ON %s TO PUBLIC",
		table, quote_identifier(link_server_name(link)), table);
	owner_leave(&context);
	owner_enter(&context, role, list_make1(owner_empty_search_path()));
	rows =
		request_rows(psprintf("INSERT INTO %s (request) VALUES (%s) RETURNING answer, bars_readers",
							  table, request_json(request)));
	owner_leave(&context);
	link_drop(
		&(Link){.relid = get_relname_relid(name, get_namespace_oid(EXTENSION_SCHEMA, false))});
	row = rows ? linitial(rows) : (char *[]){NULL, NULL};
	if (row[1] != NULL)
		hold_note(role, link, row[1][0] == 't');
	return row[0];
}

/*
 * A command on a table may bear on views of several owners, whose connections would wait for each
 * other's locks and for the caller's.  So the caller's is used, if it can take on the owner's role.
 */
char *
link_ask(const Link *link, List *request)
{
	Oid caller = GetOuterUserId();
	Oid mapping = hold_mapping(caller, link->server);

	request = request_add(list_copy(request), "name", link->name);
	if (link_is_local(link))
		return request_serve(request_json(request));
	request = request_add(
		request, "coordinator",
		psprintf("database %u of system " UINT64_FORMAT, MyDatabaseId, GetSystemIdentifier()));
	if (object_aclcheck(ForeignServerRelationId, link->server, GetUserId(), ACL_USAGE) !=
		ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_SERVER, link_server_name(link));

	if (OidIsValid(mapping) && mapping != hold_mapping(GetUserId(), link->server))
	{
		char *owner = send_as(GetUserId(), link, list_make2("action", "whoami"));
		char *may = send_as(caller, link, list_make4("action", "may be", "owner", owner));

		if (may != NULL && strcmp(may, "true") == 0)
			return send_as(caller, link, request_add(request, "role", owner));
	}
	return send_as(GetUserId(), link, request);
}
