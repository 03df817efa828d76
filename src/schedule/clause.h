/*
 * clause.h
 *    The refresh clause: its parts, and its text.
 */
#ifndef MATVIEW_CH_CLAUSE_H
#define MATVIEW_CH_CLAUSE_H

#include "nodes/pg_list.h"
#include "pgtime.h"

/* An interval.  A day is 86,400 seconds. */
typedef struct Span
{
	int64 months;
	int64 seconds;
} Span;

static inline bool
span_is_zero(Span span)
{
	return span.months == 0 && span.seconds == 0;
}

typedef enum Cadence
{
	CADENCE_UPSTREAM, /* DEPENDS ON alone, which acts as AFTER 0 SECOND */
	CADENCE_EVERY,
	CADENCE_AFTER,
	CADENCE_CRON,
	CADENCE_MANUAL,
} Cadence;

typedef enum ClauseSetting
{
	SETTING_RETRIES, /* negative for no limit */
	SETTING_INITIAL_BACKOFF_MS,
	SETTING_MAX_BACKOFF_MS,

	/* For ClickHouse's replicas: accepted, and without effect. */
	SETTING_ALL_REPLICAS,
	SETTING_PREFER_DEPENDENCY_REPLICA,
	SETTING_PREFER_DEPENDENCY_REPLICA_DELAY_MS,
} ClauseSetting;

#define NUM_CLAUSE_SETTINGS (SETTING_PREFER_DEPENDENCY_REPLICA_DELAY_MS + 1)

typedef struct Clause
{
	Cadence cadence;
	Span period;
	Span offset;
	struct Cron *cron;
	pg_tz *zone;	  /* NULL for UTC */
	Span spread;	  /* RANDOMIZE FOR */
	List *depends_on; /* RangeVars */
	int64 settings[NUM_CLAUSE_SETTINGS];
	bool setting_given[NUM_CLAUSE_SETTINGS];
	bool append;
	bool incremental; /* implies append */
} Clause;

/* An error gives the position in `text`. */
extern Clause *clause_parse(const char *text);

/* NULL in place of an error, so that one damaged definition stops no other view. */
extern Clause *clause_parse_stored(const char *text);

/* The canonical text, with intervals in their largest units. */
extern char *clause_text(const Clause *clause);

#endif
