/*
 * script.h
 *    Translates a ClickHouse script to PostgreSQL, and runs it.
 *
 * Each statement is parsed, then turned into steps of PostgreSQL text.  Nothing
 * else has any effect: running a script is running its steps, as the caller.
 */
#ifndef MATVIEW_CH_SCRIPT_H
#define MATVIEW_CH_SCRIPT_H

#include "access/tupdesc.h"

typedef void (*ChLineCallback)(const char *line, int length, void *arg);

extern char *ch_translate_script(const char *text, const char *parameters);
extern char *ch_translate_query(const char *text, const char *parameters, TupleDesc columns);
extern void ch_execute_script(const char *text, const char *parameters, ChLineCallback callback,
							  void *arg);

#endif
