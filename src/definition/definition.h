/*
 * definition.h
 *    What we know about each view and state table.
 */
#ifndef MATVIEW_CH_DEFINITION_DEFINITION_H
#define MATVIEW_CH_DEFINITION_DEFINITION_H

#include "nodes/parsenodes.h"

#include "base/owner.h"
#include "definition/part.h"

/* A definition of the format before this one keeps working until migrate.c has got to it. */
#define FORMAT_OLDEST 1
#define FORMAT_CURRENT 2

#define SEAL_TRIGGER "matview_ch_seal"

/* How the names start of the views that a coordinator keeps on its shards. */
#define SHARD_VIEW_PREFIX "_shard_"

typedef enum DefinitionKind
{
	KIND_LIVE,
	KIND_INCREMENTAL,
	KIND_REFRESHABLE, /* `relid` may be one of core's materialized views */
	KIND_SHARDED,	  /* a live view whose totals are in views on its shards */
	KIND_STATE_TABLE,
} DefinitionKind;

typedef struct Definition
{
	Oid relid;			   /* the relation that users name; invalid until it is created */
	Oid defid;			   /* its PART_DEFINITION; invalid until it is stored */
	TransactionId version; /* new whenever it is stored */
	int format;
	Oid namespace;
	char *name;
	Oid owner;
	DefinitionKind kind;
	Oid source;	   /* the table or live view whose changes feed it, if any */
	List *inputs;  /* instead, for a sliced view: tables, their ancestors, the live views between */
	Oid target;	   /* where an incremental or refreshable view writes */
	List *options; /* DefElems with string values */
	List *settings; /* for owner_enter() */
} Definition;

/* As users see it. */
static inline bool
definition_is_live(const Definition *def)
{
	return def->kind == KIND_LIVE || def->kind == KIND_SHARDED;
}

/*
 * Lookups return a fresh copy in the current memory context.  They take no
 * lock: lock `relid` first to keep the answer true.  A definition that a
 * restore has not finished with (one without its seal) is not found.  One of an
 * unknown format is an error for its own relation and source, and is left out of
 * other lists, which serve everybody.
 */
extern Definition *definition_find(Oid relid);
extern Definition *definition_of_part(Oid partid);
extern List *definition_list(void);

/* For list_sort(): in order of creation, which is the order in which all take their locks. */
extern int definition_compare(const ListCell *a, const ListCell *b);
extern List *definition_list_by_source(Oid source);
extern List *definition_list_by_target(Oid target);

/* As definition_find(), also while a restore is under way.  Only for looking at it. */
extern Definition *definition_find_unsealed(Oid relid);

/*
 * As definition_find() and definition_of_part() together, whatever the format.  For
 * showing and dropping.
 */
extern Definition *definition_peek(Oid relid);
extern Definition *definition_peek_object(const ObjectAddress *object); /* a function too */
extern bool definition_format_is_known(const Definition *def);

/* The views whose queries read a relation, also through other views.  Upstream ones come first. */
extern List *definition_list_readers(Oid relid);

/* The views that write to a table's rows, through whichever level of its tree. */
extern List *definition_list_writers(Oid table);

/*
 * A much quicker definition_list().  Only `relid`, `namespace`, `name` and
 * `owner` are set, and definition_find() may yet reject some of them.
 */
extern List *definition_list_names(void);

/* Locks `relid` and finds it, or raises an error.  The second insists that the caller owns it. */
extern Definition *definition_require(Oid relid, LOCKMODE mode);
extern Definition *definition_require_owned(Oid relid, LOCKMODE mode);
extern void definition_check_ownership(Oid relid);

/* The relation that a command names, unlocked.  Invalid if core is going to refuse the user. */
extern Oid definition_owned_relation(const RangeVar *name);

/* Raises an error between a restart with this library and ALTER EXTENSION UPDATE. */
extern void definition_require_update(void);

/* May its owner write its target?  Anyone can name any table in a definition made by hand. */
extern bool definition_may_write_target(const Definition *def);

/* A definition owned by the current user, with the session's settings, not yet stored. */
extern Definition *definition_new(DefinitionKind kind, Oid namespace, const char *name);

/* Refuses a new definition if an object other than `rows` has the name of one of its parts. */
extern void definition_check_part_names(const Definition *def, Oid rows);

/* Creates or replaces the stored form, and announces it.  Call it as the owner. */
extern void definition_store(Definition *def);

/* The same where only the name or options' values have changed.  It needs no CREATE privilege. */
extern void definition_update(Definition *def);

/* For following DDL: is this the work of one of those two? */
extern bool definition_is_being_stored(void);

/* Sends a relcache invalidation for `relid` and `source`, and tells the scheduler. */
extern void definition_announce(const Definition *def);

/*
 * Naming a table as a source takes the TRIGGER privilege.  Raises an error if
 * this query, which a user has just written by hand, names one without it.
 */
extern void definition_check_handwritten(const ObjectAddress *holder);

/* The live view that this one rolls up, or NULL. */
extern Definition *definition_upstream(const Definition *def);

/* The table at the start of a chain of live views; invalid if there is no source. */
extern Oid definition_root_source(const Definition *def);

/*
 * That table, or a sliced view's: those whose writers feed it, in the order in which to
 * lock them.
 */
extern List *definition_tables(const Definition *def);

/* Is it a live view that is kept by recomputing slices?  The option counts their key's columns. */
#define OPTION_SLICE_KEYS "slice_keys"
extern bool definition_is_sliced(const Definition *def);

/* Set if time alone makes its slices out of date, so that they are merged as rows are expired. */
#define OPTION_SLIDES "slides"

/* Set if it reads whole rows, whose meaning changes with any column of their table. */
#define OPTION_WHOLE_ROWS "whole_rows"

/* An index has needed a plan in which each column follows from one stored row. */
#define OPTION_INDEXED "indexed"

extern const char *definition_kind_name(DefinitionKind kind);
extern const char *definition_option(const Definition *def, const char *name); /* NULL if unset */
extern void definition_set_option(Definition *def, const char *name, const char *value);

/* A part (NULL or invalid if absent), and its quoted, qualified name (whether or not it exists). */
extern ObjectAddress *definition_part_object(const Definition *def, Part part);
extern Oid definition_part(const Definition *def, Part part);
extern bool definition_part_is(const Definition *def, Part part, const ObjectAddress *object);
extern char *definition_part_sql(const Definition *def, Part part);
extern char *definition_name_sql(const Definition *def);

/* A part that is a query, or NULL if it is absent.  The second locks its relations. */
extern Query *definition_stored_query(const Definition *def, Part part);
extern Query *definition_part_query(const Definition *def, Part part);

/* Its text, in parentheses, for the present search_path; and whether it uses a column. */
extern char *definition_subquery_sql(const Definition *def, Part part);
extern bool definition_part_reads(const Definition *def, Part part, Oid relid, AttrNumber column);

/* Stores such a part, in the place of any earlier one.  A view that something reads stays one. */
extern void definition_store_query(const Definition *def, Part part, const char *sql);

/*
 * Makes it a view, for other queries to name.  That is security_invoker, so that a grant on
 * it gives nothing away; run it as the owner, and do not read it from a user's view.
 */
extern void definition_expose_part(const Definition *def, Part part);

/* Drops any part, if it exists. */
extern void definition_drop_part(const Definition *def, Part part);

/* owner_enter() with the definition's owner and settings. */
extern void definition_enter(OwnerContext *context, const Definition *def);

/* Is this our own code at work on it, and not a user's statement? */
extern bool definition_is_entered(const Definition *def);

#endif
