/*
 * secrecy.h
 *    Keeping rows that a role may not read out of error messages.
 */
#ifndef MATVIEW_CH_TOTALS_SECRECY_H
#define MATVIEW_CH_TOTALS_SECRECY_H

#include "base/compat.h"
#include "definition/definition.h"

extern void secrecy_init(void);

/* Call it as a statement that reads a view with a row_filter starts. */
extern void secrecy_note_reader(EState *estate, const Definition *def);

/* How much of an error in a view's code a writer of its source is not to see. */
typedef enum Withheld
{
	WITHHOLD_NOTHING,
	WITHHOLD_DETAIL,
	WITHHOLD_MESSAGE, /* and the detail */
} Withheld;

/* Call it from PG_CATCH, with the memory context that was current before. */
pg_noreturn extern void secrecy_withhold_from_writer(const char *view, Withheld withheld,
													 MemoryContext context);

#endif
