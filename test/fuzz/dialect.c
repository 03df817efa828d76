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
#include "parser/parser.h"

#include "dialect/statement/script.h"

static void
require_parsable(const char *sql)
{
	PG_TRY();
	{
		(void) raw_parser(sql, RAW_PARSE_DEFAULT);
	}
	PG_CATCH();
	{
		elog(ERROR, "translation is not PostgreSQL: %s", sql);
	}
	PG_END_TRY();
}

void
fuzz_target(const char *data, size_t size)
{
	char *script = pnstrdup(data, size);

	/* As for any argument of type text. */
	pg_verifymbstr(script, strlen(script), false);
	require_parsable(ch_translate_script(script, NULL));
}
