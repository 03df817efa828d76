/*
 * rows.c
 *    Fuzzes the readers of INSERT ... FORMAT.
 *
 * The first byte picks the format, and the rest are its rows.  What they become
 * must parse as PostgreSQL, which it would not if a value had escaped its quotes.
 */
#include "postgres.h"

#include "fuzz.h"
#include "mb/pg_wchar.h"

#include "dialect/statement/script.h"

void
fuzz_target(const char *data, size_t size)
{
	static const char *const formats[] = {
		"CSV",		   "CSVWithNames",		"TSV", "TSVWithNames", "TSVRaw",
		"JSONEachRow", "JSONCompactEachRow"};
	char *script;

	if (size == 0)
		return;
	script = psprintf("INSERT INTO t FORMAT %s\n%s",
					  formats[(unsigned char) (data[0] - '0') % lengthof(formats)],
					  pnstrdup(data + 1, size - 1));
	pg_verifymbstr(script, strlen(script), false);
	fuzz_require_parsable(ch_translate_script(script, NULL));
}
