/*
 * candidate.h
 *    The live views of a table, and what their totals mean.
 */
#ifndef MATVIEW_CH_REWRITE_CANDIDATE_H
#define MATVIEW_CH_REWRITE_CANDIDATE_H

#include "definition/cache.h"
#include "definition/definition.h"
#include "rewrite/grain.h"
#include "split/stability.h"

/* A column of the totals.  Its meaning has constants folded, and Vars that number `tables`. */
typedef struct Offer
{
	Node *meaning; /* a key's expression, or an Aggref */
	Node *value;   /* reads it from the totals, as varno 1 */
	Stability stability;

	bool is_exact; /* equal keys look the same too, unlike 1.0 and 1.00 */
	Grain *grain;  /* if the key is a bucket of time */

	char *aggregate; /* qualified */
	Node *peak;		 /* for a sum of floats, reads the greatest magnitude that it has had */
	bool may_fail;	 /* as by overflowing, when a reader merges its changes */
} Offer;

typedef struct Candidate
{
	CacheEntry *entry;
	Definition *def;
	Oid table;			   /* the one that was asked about */
	List *chain;		   /* the OIDs of this view and of those that it rolls up */
	List *roots;		   /* its definition_tables() */
	const char *refusal;   /* a sentence, if its totals can serve no query */
	Cost size;			   /* roughly, of reading all that it stores */
	TransactionId horizon; /* no later transaction has shaped it or its tables */
	bool has_hazards;	   /* any read may fail on an unmerged row, which no writer has computed */
	Bitmapset *tested;	   /* the columns of that table which a condition may read, */
	Bitmapset *bucketed;   /* and those of which keys are buckets */
	pg_tz *zone;

	/* If its rows serve a query that is its own. */
	Query *own; /* in its plain form */
	Stability own_stability;
	bool own_groups;  /* at some level */
	Query *relations; /* has an entry for each that it reads */
	Query *published;

	/* If its totals serve queries. */
	Query *totals;
	List *tables; /* OIDs; the last are left-joined, and the joins have the numbers after them */
	List *joins;  /* for each of those, a list of the conditions in its ON */
	List *conditions;
	Stability stability; /* of those */
	List *keys;			 /* Offers; a column may have several */
	List *measures;		 /* the same, starting with the count of rows */
	int nkeys;			 /* the columns that can tell groups apart */
} Candidate;

extern void candidates_init(void);

/* They last as long as the current memory context. */
extern List *candidates_of(Oid table);

/* For list_sort(), to put the smallest first. */
extern int candidate_compare_sizes(const ListCell *a, const ListCell *b);

/* False if it is plain to see that the view cannot apply a WHERE to that table, as `index`. */
extern bool candidate_may_test(const Candidate *view, Node *condition, int index);

/* Is an expression that depends on this much the same in the session as in the view? */
extern bool candidate_agrees(const Candidate *view, Stability stability);

/* Do equal values of it look the same too, unlike 1.0 and 1.00? */
extern bool candidate_has_identity(Node *expr);

/* ClickHouse's avg() of integers is one of floats. */
extern bool candidate_is_integer_as_float(Node *value);

/* The equalities of columns that follow from these by transitivity, in both directions. */
extern List *candidate_equalities(List *conditions);

/* As subtransaction_try(), but it lets through what is meant to end the statement. */
extern ErrorData *candidate_try(void (*body)(void *arg), void *arg);

#endif
