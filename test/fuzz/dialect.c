/*
 * dialect.c
 *    Fuzzes the parser and the translator of ClickHouse's dialect.
 *
 * A script is translated and never run.  Whatever it becomes must parse as
 * PostgreSQL, which it would not if a name or a string had escaped its quotes.
 */
#include "postgres.h"

#include "fuzz.h"
#include "mb/pg_wchar.h"

#include "dialect/statement/script.h"

void
fuzz_target(const char *data, size_t size)
{
	char *script = pnstrdup(data, size);

	/* As for any argument of type text. */
	pg_verifymbstr(script, strlen(script), false);
	fuzz_require_parsable(ch_translate_script(script, NULL));
}
