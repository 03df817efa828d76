/*
 * readers.c
 *    Taking our views along when something that they read changes.
 */
#include "postgres.h"

#include "base/foreach.h"
#include "base/guise.h"
#include "base/sql.h"
#include "command/command.h"
#include "command/readers.h"
#include "definition/holder.h"
#include "view/reshape.h"

typedef struct Errand
{
	const Definition *def;
	ViewRequest request;
} Errand;

static ItemPointerData
version_of(const Definition *def)
{
	return holder_version(definition_part_object(def, PART_QUERY));
}

/* A view has all the readers of those that read it, and more. */
List *
readers_among(List *defs)
{
	List *relids = NIL;
	List *counts = NIL;
	List *readers = NIL;

	foreach_ptr (Definition, def, defs)
	{
		ViewReader *reader;
		int count;
		int place = 0;

		if (!OidIsValid(definition_part(def, PART_QUERY)) || list_member_oid(relids, def->relid))
			continue;

		/* One that this transaction has parsed is as written, and may no longer fit its casts. */
		if (!holder_is_new(definition_part_object(def, PART_QUERY)))
			reshape_as_written(def);
		count = list_length(definition_list_readers(def->relid));
		while (place < list_length(counts) && list_nth_int(counts, place) >= count)
			place++;
		reader = palloc(sizeof(ViewReader));
		*reader =
			(ViewReader){def->relid, definition_stored_query(def, PART_QUERY), version_of(def)};
		readers = list_insert_nth(readers, place, reader);
		counts = list_insert_nth_int(counts, place, count);
		relids = lappend_oid(relids, def->relid);
	}
	return readers;
}

List *
readers_built_on(Oid relid)
{
	List *defs = OidIsValid(relid) ? definition_list_by_source(relid) : NIL;

	for (int i = 0; i < list_length(defs); i++)
		if (definition_is_live(list_nth(defs, i)))
			defs = list_concat(
				defs, definition_list_by_source(((Definition *) list_nth(defs, i))->relid));
	return readers_among(defs);
}

void
readers_alter(const Definition *def, const ViewRequest *request)
{
	OwnerContext context;

	guise_begin(def->owner);
	definition_enter(&context, def);
	view_alter(def->relid, request);
	owner_leave(&context);
	guise_end();
}

static void
run_errand(void *arg)
{
	readers_alter(((Errand *) arg)->def, &((Errand *) arg)->request);
}

/* Another owner's fill or refresh could fail with words that are not for this user. */
static void
give_query(const Definition *def, const char *query, const ViewReader *reader,
		   const ViewRequest *how)
{
	Errand errand = {def,
					 {.query = query,
					  .wait_given = how->wait_given,
					  .wait = how->wait,
					  .shadows = how->shadows,
					  .follows_upstream = true,
					  .follows_types = how->follows_types,
					  .former = reader->tree,
					  .refills = reader->refills && view_option_is_set(query),
					  .keeps_values = how->keeps_values,
					  .truncates = how->truncates}};

	check_stack_depth();
	if (!has_privs_of_role(GetUserId(), def->owner))
	{
		errand.request.wait_given = true;
		errand.request.wait = false;
	}
	reshape_on_behalf_of(&(ObjectAddress){RelationRelationId, def->relid}, run_errand, &errand);
}

static char *
query_of(const Definition *def)
{
	OwnerContext context;
	char *text;

	definition_enter(&context, def);
	text = view_query_text(view_require_query(def));
	owner_leave(&context);
	return text;
}

void
readers_detach(List *readers, ViewRequest how)
{
	for (int i = list_length(readers) - 1; i >= 0; i--)
	{
		ViewReader *reader = list_nth(readers, i);
		Definition *def = definition_require(reader->relid, AccessExclusiveLock);

		reader->query = query_of(def);
		give_query(def, "", reader, &how);
	}
}

void
readers_renew(List *readers, ViewRequest how)
{
	foreach_ptr (ViewReader, reader, readers)
	{
		Definition *def = definition_find(reader->relid);

		if (def == NULL)
			continue;
		give_query(def, reader->query ? reader->query : query_of(def), reader, &how);
		reader->query = NULL;
	}
}

void
readers_renew_changed(List *readers, List *except, ViewRequest how)
{
	List *done = NIL;

	foreach_ptr (ViewReader, reader, except)
		done = lappend_oid(done, reader->relid);
	how.follows_types = true;
	foreach_ptr (ViewReader, reader, readers)
	{
		Definition *def = definition_find(reader->relid);
		ItemPointerData version;

		if (def == NULL || list_member_oid(done, def->relid) ||
			!OidIsValid(definition_part(def, PART_QUERY)))
			continue;
		version = version_of(def);
		if (!ItemPointerEquals(&version, &reader->version))
			readers_renew(list_make1(reader), how);
	}
}

void
readers_renew_sliced(Oid relid)
{
	List *defs = definition_list_readers(relid);
	ListCell *cell;

	foreach (cell, defs)
		if (!definition_is_sliced(lfirst(cell)))
			defs = foreach_delete_current(defs, cell);
	readers_renew(readers_among(defs), (ViewRequest){0});
}
