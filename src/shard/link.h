/*
 * link.h
 *    Where a partition's totals are, and the foreign tables through which they are read.
 */
#ifndef MATVIEW_CH_LINK_H
#define MATVIEW_CH_LINK_H

#include "definition/definition.h"

typedef enum LinkAge
{
	LINK_FIRST, /* the view has had just these shards from its start */
	LINK_LATER,
	LINK_PAST, /* its partition has left the table, and its totals are history */
} LinkAge;

/* A shard's view, as a partition should have it, or as a link has it. */
typedef struct Link
{
	Oid server; /* SHARDS_SERVER if it is here */
	char *schema;
	char *name;

	Oid partition; /* these four are for the former */
	char *table;   /* its name on the shard */
	char *from;	   /* the same with the partition's columns, for a FROM clause */
	List *outputs; /* those columns' names there, each with its elements' output function here */

	Oid relid; /* and these for the latter */
	LinkAge age;
} Link;

/* Puts in its options checksums of all that its shards are told. */
#define OPTION_VERSION "version"
extern void link_note_query(Definition *def);

/* For each of these partitions that can have rows. */
extern List *link_wanted(const Definition *def, List *partitions);
extern List *link_list(const Definition *def);

/* The one with that name.  The second disregards what a new query changes in it. */
extern Link *link_find(List *links, const char *name);
extern Link *link_find_place(List *links, const char *name);
extern char *link_stem(const char *name);

/* Is it a foreign table for the rows that the views with this stem count? */
extern bool link_stem_is_for(const char *stem, Oid relid);

/* Is a view with this name one that a link leads to? */
extern bool link_is_name(const char *name);

/* Has that view the columns of this one's present query? */
extern bool link_has_same_columns(const Definition *def, const Link *link);

/* Is it the link that a partition wants? */
extern bool link_is_current(const Link *link, const Link *wanted);

extern bool link_is_local(const Link *link);
extern char *link_server_name(const Link *link); /* NULL if it is local */

extern void link_create(const Definition *def, Link *link, LinkAge age);
extern void link_drop(Link *link);

/* What to select its totals from, and a SELECT of what serve_shard() would give as its status. */
extern char *link_totals_sql(const Link *link);
extern char *link_status_sql(const Link *link);

/* Has a shard do a request, as the current user's role there.  Returns its answer. */
extern char *link_ask(const Link *link, List *request);

#endif
