/*
 * fuzz.h
 *    What each fuzz target defines.
 *
 * A target is NAME.c, and NAME.sql to create a table "seeds" whose column
 * "input" is the starting corpus.  NAME.inputs adds inputs that fuzzing has
 * found, one a line in base64.
 */
#ifndef MATVIEW_FUZZ_H
#define MATVIEW_FUZZ_H

/*
 * Runs in a backend, in a subtransaction and a memory context that are thrown
 * away afterwards.  `data` is not NUL-terminated.  An ERROR is a proper answer
 * to bad input, unless it has no SQLSTATE of its own: so elog(ERROR) reports a
 * broken property.
 */
extern void fuzz_target(const char *data, size_t size);

/* Raises an error that counts as a finding, unless this is PostgreSQL's SQL. */
extern void fuzz_require_parsable(const char *sql);

#endif
