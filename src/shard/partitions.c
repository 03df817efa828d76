/*
 * partitions.c
 *    The views of a table's partitions, which postgres_fdw reaches or which are here.
 *
 * A shard's view counts all the rows of its table, as a query of the partition
 * does, and a read leaves out the partitions that such a query would.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "foreign/foreign.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "base/subtransaction.h"
#include "capture/capture.h"
#include "definition/history.h"
#include "definition/tree.h"
#include "shard/engine.h"
#include "shard/hold.h"
#include "shard/link.h"
#include "shard/request.h"
#include "view/privacy.h"

/* Something to do to one shard, which may fail. */
typedef struct Errand
{
	const Definition *def;
	Link *link;
	List *request;
	bool needs_claim; /* it is an error if the shard's view is another coordinator's */
	char *answer;
} Errand;

bool
partitions_can_be_on(Oid server)
{
	Oid handler = GetForeignDataWrapper(GetForeignServer(server)->fdwid)->fdwhandler;

	return OidIsValid(handler) && strcmp(get_func_name(handler), "postgres_fdw_handler") == 0;
}

bool
partitions_are_shards(Oid root)
{
	bool found = false;

	if (tree_parents(root) != NIL || get_rel_relispartition(root) ||
		(get_rel_relkind(root) != RELKIND_PARTITIONED_TABLE && has_subclass(root)))
		return false;
	foreach_oid (member, find_all_inheritors(root, AccessShareLock, NULL))
		found |= get_rel_relkind(member) == RELKIND_FOREIGN_TABLE
					 ? partitions_can_be_on(GetForeignServerIdByRelId(member))
					 : tree_stands_alone(member);
	return found;
}

/* Even an old snapshot is not to take a partition that has left for one that is there. */
static List *
wanted_now(const Definition *def, Oid source)
{
	List *partitions;

	if (!OidIsValid(source))
		return NIL;
	PushActiveSnapshot(GetLatestSnapshot());
	partitions = find_all_inheritors(source, AccessShareLock, NULL);
	PopActiveSnapshot();
	return link_wanted(def, partitions);
}

/* By its partition, if it still has one. */
static char *
name_of(const Link *link, List *wanted)
{
	const Link *same = OidIsValid(link->partition) ? link : link_find_place(wanted, link->name);

	return same ? get_rel_name(same->partition) : link->name;
}

static void
ask(void *arg)
{
	Errand *errand = arg;

	errand->answer = link_ask(errand->link, errand->request);
}

/* If `consequence` is given, a failure is a warning that says so, and gives false. */
static bool
run(void (*body)(void *), Errand *errand, const char *name, const char *consequence)
{
	ErrorData *error = subtransaction_try(body, errand);

	if (error == NULL)
		return true;
	request_blame(error, errand->def, name, link_server_name(errand->link));
	if (consequence == NULL || error->sqlerrcode == ERRCODE_QUERY_CANCELED ||
		(errand->needs_claim && error->sqlerrcode == ERRCODE_OBJECT_IN_USE))
		ReThrowError(error);
	ereport(WARNING, errcode(error->sqlerrcode), errmsg("%s", error->message),
			errdetail("%s", consequence));
	return false;
}

static void
keep(void *arg)
{
	Errand *errand = arg;
	Oid partition = errand->link->partition;

	if (!link_is_local(errand->link) && !partitions_can_be_on(errand->link->server))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("it is a foreign table of another wrapper than postgres_fdw"),
				errhint("A refreshable view can read any relation."));
	if (link_is_local(errand->link) && get_rel_relispartition(partition))
		capture_set_apart(partition);
	ask(errand);
}

/* Whoever adds a partition here can grant it only afterwards, and the view waits for that. */
static bool
awaits_grant(const Definition *def, const Link *link)
{
	return link_is_local(link) &&
		   pg_class_aclmask(link->partition, def->owner, ACL_SELECT | ACL_TRIGGER, ACLMASK_ALL) !=
			   (ACL_SELECT | ACL_TRIGGER);
}

static List *
keep_request(const Definition *def, const Link *link, const Placing *placing, bool must_exist)
{
	List *request = list_concat(request_keep(def), placing->arguments);

	request = request_add(request, "schema", link->schema);
	request = request_add(request, "stem", link_stem(link->name));
	request = request_add(request, "source", link->table);
	request = request_add(request, "outputs", request_object(link->outputs));
	request = request_add(
		request, "collations",
		*(char **) linitial(request_rows(
			psprintf("SELECT matview_ch.collations_of('%u', %s)", definition_part(def, PART_TOTALS),
					 quote_literal_cstr(nodeToString(definition_stored_query(def, PART_BLOCK)))))));
	request = request_add(request, "code", request_code(def));
	request = request_add(request, "must_exist", must_exist ? "true" : NULL);
	return request_add(request, "query",
					   request_query(request_block(def), OidIsValid(def->source), "", link->from));
}

/* A view that has been detached has the name with which its shard has answered. */
static void
relink(const Errand *errand, LinkAge age)
{
	link_drop(errand->link);
	if (errand->answer != NULL)
		errand->link->name = errand->answer;
	link_create(errand->def, errand->link, age);
}

/* A shard that is down must not keep its partition, or the view, from being dropped. */
static void
end_view(const Definition *def, Link *link, const char *name, bool keeps_history)
{
	Errand errand = {def, link, request_new(def, keeps_history ? "detach" : "drop"), keeps_history};

	(void) run(ask, &errand, name,
			   psprintf("Its view %s is left as it is there.",
						quote_qualified_identifier(link->schema, link->name)));
	if (keeps_history)
		relink(&errand, LINK_PAST);
	else
		link_drop(link);
}

static bool
has_age(List *links, LinkAge least)
{
	foreach_ptr (Link, link, links)
		if (link->age >= least)
			return true;
	return false;
}

bool
partitions_have_left(const Definition *def, Oid server)
{
	foreach_ptr (Link, link, link_list(def))
		if (link->age == LINK_PAST && (!OidIsValid(server) || link->server == server))
			return true;
	return false;
}

/* Those totals can be neither computed again nor rolled up anew. */
static void
check_past(const Definition *def, List *links, bool is_new)
{
	Definition *upstream = definition_upstream(def);
	bool fits = upstream == NULL || !is_new || !partitions_have_left(upstream, InvalidOid);

	foreach_ptr (Link, link, links)
		fits &= link->age != LINK_PAST || link_has_same_columns(def, link);
	if (!fits)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"cannot compute the columns of view \"%s\" for the shards that have left its table",
				def->name),
			errdetail("Only their totals remain, as history."),
			errhint(
				"Use an ordinary view on top, or discard that history by calling rebuild_view() with scope => 'true'."));
}

/* Runs a statement for each view that rolls this one up, under its settings. */
#define foreach_reader(reader, def, statement)                                                     \
	do                                                                                             \
	{                                                                                              \
		ListCell *reader_cell;                                                                     \
		foreach (reader_cell, definition_list_by_source((def)->relid))                             \
		{                                                                                          \
			Definition *reader = lfirst(reader_cell);                                              \
			OwnerContext reader_context;                                                           \
			definition_enter(&reader_context, reader);                                             \
			statement;                                                                             \
			owner_leave(&reader_context);                                                          \
		}                                                                                          \
	} while (0)

void
partitions_place(Definition *def, Oid source, const Placing *placing)
{
	List *before = placing->links ? placing->links : link_list(def);
	List *left = list_copy(before);
	List *wanted = wanted_now(def, source);
	bool has_history = sharded_holds_history(def);
	bool is_new = placing->is_whole && before == NIL;
	LinkAge age = placing->adds || has_age(before, LINK_LATER) ? LINK_LATER : LINK_FIRST;
	bool is_complete = true;

	check_stack_depth();
	check_past(def, before, is_new);
	foreach_ptr (Link, link, wanted)
	{
		Link *old = link_find_place(left, link->name);
		bool is_subject = placing->is_whole || list_member_oid(placing->subjects, link->partition);
		bool is_added = old == NULL && (is_new || (is_subject && placing->adds));
		Errand errand = {def, link};

		left = list_delete_ptr(left, old);
		if (old != NULL && link_is_current(old, link) && !is_subject &&
			link->server != placing->doubted)
			continue;
		is_subject &= placing->is_whole || has_history || !awaits_grant(def, link);
		errand.request =
			keep_request(def, link, placing, has_history && !is_added && !placing->discards);
		if (!run(
				keep, &errand, name_of(link, NIL),
				is_subject
					? NULL
					: "The view cannot be read until that is put right; rebuild_view() tries again."))
		{
			is_complete = false;
			continue;
		}

		/* A view that its shard had under another name is that of a table which has been moved. */
		if (old == NULL && errand.answer != NULL && (old = link_find(left, errand.answer)) != NULL)
			left = list_delete_ptr(left, old);
		if (old != NULL && link_is_current(old, link) && OidIsValid(old->relid))
			continue;
		if (old != NULL)
			link_drop(old);
		link_create(def, link, age);
	}

	foreach_reader(reader, def,
				   partitions_place(reader, source,
									&(Placing){.discards = placing->discards,
											   .doubted = placing->doubted,
											   .is_whole = placing->is_whole,
											   .subjects = placing->subjects,
											   .adds = placing->adds}));
	foreach_ptr (Link, link, is_complete ? left : NIL)
	{
		if (link->age != LINK_PAST)
			end_view(def, link, link->name, has_history && !placing->discards);
		else if (!OidIsValid(link->relid))
			link_create(def, link, LINK_PAST);
	}
	privacy_protect_storage(def);
}

void
partitions_release(Definition *def, Oid source, List *partitions)
{
	List *links = link_list(def);

	check_stack_depth();
	foreach_reader(reader, def, partitions_release(reader, source, partitions));
	foreach_ptr (Link, other, link_wanted(def, partitions))
	{
		Link *link = link_find_place(links, other->name);

		if (link != NULL && link->age != LINK_PAST)
			end_view(def, link, name_of(other, NIL), sharded_holds_history(def));
	}
	privacy_protect_storage(def);
}

void
partitions_forget_history(const Definition *def)
{
	check_stack_depth();
	foreach_reader(reader, def, if (!history_is_held(reader)) partitions_forget_history(reader));
	foreach_ptr (Link, link, link_list(def))
		if (link->age == LINK_PAST)
			end_view(def, link, link->name, false);
}

List *
partitions_unlink(const Definition *def)
{
	List *links = link_list(def);

	foreach_ptr (Link, link, links)
	{
		link_drop(link);
		link->relid = InvalidOid;
	}
	return links;
}

void
partitions_drop(const Definition *def)
{
	foreach_ptr (Link, link, link_list(def))
		end_view(def, link, link->name, false);
}

/* Only a shard can say who the heir is there.  Here, the caller has the rights of both. */
void
partitions_give(const Definition *def, Oid heir)
{
	foreach_ptr (Link, link, link_list(def))
	{
		Errand errand = {def, link, request_new(def, "whoami")};
		OwnerContext context;

		owner_enter(&context, heir, NIL);
		(void) run(ask, &errand, link->name, NULL);
		owner_leave(&context);

		errand.request = request_add(request_new(def, "give"), "heir", errand.answer);
		if (link_is_local(link))
			errand.request =
				request_add(errand.request, "owner", GetUserNameFromId(def->owner, false));
		owner_enter(&context, link_is_local(link) ? GetUserId() : def->owner, NIL);
		(void) run(ask, &errand, link->name, NULL);
		owner_leave(&context);
	}
}

void
partitions_command(const Definition *def, Oid source, List *request)
{
	List *wanted = wanted_now(def, source);

	foreach_ptr (Link, link, link_list(def))
		if (link->age != LINK_PAST)
			(void) run(ask, &(Errand){def, link, request}, name_of(link, wanted), NULL);
}

void
partitions_detach(const Definition *def, Oid source)
{
	List *wanted = wanted_now(def, source);

	foreach_ptr (Link, link, link_list(def))
	{
		Errand errand = {def, link, request_new(def, "detach")};

		if (link->age != LINK_PAST && run(ask, &errand, name_of(link, wanted), NULL))
			relink(&errand, link->age);
	}
	privacy_protect_storage(def);
}

void
partitions_claim(const Definition *def)
{
	List *wanted = wanted_now(def, sharded_source(def));

	check_stack_depth();
	foreach_reader(reader, def, partitions_claim(reader));
	foreach_ptr (Link, link, link_list(def))
		(void) run(ask, &(Errand){def, link, request_new(def, "claim")}, name_of(link, wanted),
				   NULL);
}

static void
read_status(void *arg)
{
	Errand *errand = arg;

	errand->answer = *(char **) linitial(request_rows(link_status_sql(errand->link)));
}

List *
partitions_statuses(const Definition *def, Oid source)
{
	List *links = link_list(def);
	List *wanted = wanted_now(def, source);
	List *statuses = NIL;

	foreach_ptr (Link, other, wanted)
	{
		Link *link = link_find(links, other->name);

		if (link == NULL || !link_is_current(link, other))
			statuses = lappend(statuses, status_of_shard(name_of(other, NIL),
														 link_server_name(other), NULL, NULL));
	}
	foreach_ptr (Link, link, links)
	{
		Errand errand = {def, link};
		ErrorData *error = subtransaction_try(read_status, &errand);

		if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
			ReThrowError(error);
		statuses = lappend(statuses, status_of_shard(name_of(errand.link, wanted),
													 link_server_name(errand.link), errand.answer,
													 error ? error->message : NULL));
	}
	return statuses;
}

/* The planner lists only those that it has not pruned. */
static List *
partitions_read_by(const Definition *def, Query *rows)
{
	List *partitions = NIL;

	/* A CHECK constraint says nothing of rows that are gone. */
	if (sharded_holds_history(def))
		(void) set_config_option("constraint_exclusion", "off", PGC_USERSET, PGC_S_SESSION,
								 GUC_ACTION_SAVE, true, 0, false);
	foreach_node (RangeTblEntry, rte, pg_plan_query(copyObject(rows), NULL, 0, NULL)->rtable)
		if (rte->rtekind == RTE_RELATION)
			partitions = lappend_oid(partitions, rte->relid);
	list_sort(partitions, list_oid_cmp);
	list_deduplicate_oid(partitions);
	return partitions;
}

/* A shard's history may be outside the bounds that its partition has now, if it still has one. */
static bool
can_prune(const Definition *def, Oid source, List *links)
{
	Definition *upstream = definition_upstream(def);
	int npartitions = 0;

	if (!sharded_holds_history(def))
		return true;
	foreach_oid (member, find_all_inheritors(source, NoLock, NULL))
		npartitions += get_rel_relkind(member) != RELKIND_PARTITIONED_TABLE;
	return list_length(links) == npartitions && !has_age(links, LINK_LATER) &&
		   (upstream == NULL || can_prune(upstream, source, link_list(upstream)));
}

/* Links are listed after partitions, so a concurrent ATTACH can show only a link too many. */
char *
partitions_select(const Definition *def, Wanted *wanted)
{
	List *needed = wanted->rows ? link_wanted(def, partitions_read_by(def, wanted->rows)) : NIL;
	List *links = link_list(def);
	List *found = NIL;
	List *selects = NIL;

	if (wanted->rows == NULL && links == NIL)
		(void) view_require_query(def);
	foreach_ptr (Link, other, needed)
	{
		Link *link = link_find(links, other->name);

		if (link == NULL || !link_is_current(link, other))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("view \"%s\" has no totals for shard \"%s\" as it is now", def->name,
						   name_of(other, NIL)),
					errhint("rebuild_view() makes them."));
		hold_check_writers(other);
		found = lappend(found, link);
	}
	foreach_ptr (Link, link,
				 wanted->rows && can_prune(def, request_table_of(wanted->rows), links) ? found
																					   : links)
	{
		selects = lappend(selects, psprintf("SELECT %s FROM %s WHERE %s", wanted->columns,
											link_totals_sql(link), wanted->condition));
		wanted->suspects = lappend(wanted->suspects, list_make3(link->name, name_of(link, needed),
																link_server_name(link)));
	}
	return selects ? sql_join(selects, " UNION ALL ") : NULL;
}
