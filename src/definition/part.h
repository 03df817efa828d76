/*
 * part.h
 *    The internal objects of a view or state table.
 *
 * A part is an ordinary object named _mv_<name>_<part>, in the schema of the
 * relation that it serves and with the same owner.  Nothing but the name links
 * them, so a dump needs no help; event triggers rename, move, give away and
 * drop the parts along with the relation.
 *
 * Only rows need a table.  A part that is a query is in a function (see holder.h),
 * unless something needs it as a view, or it is of format 1.
 */
#ifndef MATVIEW_CH_DEFINITION_PART_H
#define MATVIEW_CH_DEFINITION_PART_H

#include "catalog/objectaddress.h"

typedef enum Part
{
	PART_DEFINITION, /* query: the options, as constants */
	PART_QUERY,		 /* query: the user's */
	PART_BLOCK,		 /* query: what each block goes through, if not the user's */
	PART_SCOPE,		 /* queries of one expression each: see expression.h */
	PART_TTL,
	PART_ROW_FILTER,
	PART_ENGINE,   /* query: a state table's keys and merge rules */
	PART_ROWS,	   /* table: merged rows, or a target that the view owns */
	PART_SLICES,   /* table: the partial aggregates of each slice, if the merged rows sum them */
	PART_PLAN,	   /* function: a sliced view's body and inputs; see slice/input.h */
	PART_INBOX,	   /* table: what writers append */
	PART_GAPS,	   /* table: for a view with a target, what it has missed; see inbox/gap.h */
	PART_PRESENT,  /* table: a detached live view's totals of the rows that its source had */
	PART_PENDING,  /* foreign table of format 1: totals of the groups that the inbox touches */
	PART_UNMERGED, /* the same: the set of their keys */
	PART_PASS,	 /* foreign table: what a helper wants to see before it lends the owner's rights */
	PART_TOTALS, /* query: merged rows overlaid with those of the inbox's groups */
	PART_TEMPLATE, /* view: what Citus copies to its nodes; see shard/placements.c */
	PART_FINAL,	   /* function: a state table as if merged */
	PART_HELPER,   /* functions and aggregates, numbered: see split/helper.h */
} Part;

#define NUM_PARTS (PART_HELPER + 1)

/* One existing part.  `number` is 0 but for numbered functions, which count from 1. */
typedef struct PartObject
{
	Part part;
	int number;
	ObjectAddress address;
} PartObject;

/* What tells whose part a relation or function is. */
typedef struct PartLabel
{
	NameData name;
	Oid namespace;
	Oid owner;
	TransactionId version; /* of its catalog row */
} PartLabel;

/* False if the object is gone, or of another class. */
extern bool part_read_label(const ObjectAddress *object, PartLabel *label);

extern char *part_name(const char *relname, Part part);
extern char *part_numbered_name(const char *relname, Part part, int number);

extern bool part_is_name(const char *name);
extern bool part_has_name(const PartLabel *label, Part part);

/*
 * The relation's name, from that of this part of it.  NULL if it is not one, or may have
 * been cut.
 */
extern char *part_whole_name(const char *name, Part part);

/* An object with another owner is no part, whatever its name.  NULL or invalid if absent. */
extern PartObject *part_find(Oid namespace, const char *relname, Oid owner, Part part, int number);
extern PartObject *part_find_sibling(const PartLabel *label, Part sibling);
extern Oid part_find_relation(Oid namespace, const char *name, Oid owner);
extern List *part_list(Oid namespace, const char *relname, Oid owner);

extern bool part_is_query(Part part);

/* May it depend on the relation that it serves, or on another that the same DROP names? */
extern bool part_goes_first(Part part);

#endif
