/*
 * cron.h
 *    Schedules in pg_cron's syntax.
 */
#ifndef MATVIEW_CH_CRON_H
#define MATVIEW_CH_CRON_H

typedef struct Cron Cron;

/* Where a schedule goes wrong, and what should stand there. */
typedef struct CronError
{
	int offset;
	const char *expected;
} CronError;

/* NULL if the text is malformed, or names no day that exists. */
extern Cron *cron_parse(const char *text, CronError *error);
extern const char *cron_text(const Cron *cron);

/* The first match after a wall-clock time.  Both are seconds from 2000-01-01. */
extern int64 cron_next(const Cron *cron, int64 after);

extern bool cron_matches_every_hour(const Cron *cron);

#endif
