/*
 * driver.c
 *    Runs libFuzzer inside a single-user backend, so that targets need no stubs.
 */
#include "postgres.h"

#include <signal.h>

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "fuzz.h"
#include "miscadmin.h"
#include "parser/parser.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

/*
 * A context gives a chunk of more than about an eighth of its block size a
 * malloc of its own, whose bounds AddressSanitizer can see.
 */
#define SMALLEST_BLOCK 1024

extern int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*callback)(const uint8 *, size_t));

static int
run_input(const uint8 *data, size_t size)
{
	MemoryContext outer = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	MemoryContext scratch =
		AllocSetContextCreate(outer, "fuzz input", 0, SMALLEST_BLOCK, SMALLEST_BLOCK);

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(scratch);
	PG_TRY();
	{
		fuzz_target((const char *) data, size);
	}
	PG_CATCH();
	{
		if (geterrcode() == ERRCODE_INTERNAL_ERROR)
		{
			EmitErrorReport();
			abort();
		}
		FlushErrorState();
	}
	PG_END_TRY();
	RollbackAndReleaseCurrentSubTransaction();

	MemoryContextSwitchTo(outer);
	CurrentResourceOwner = owner;
	MemoryContextDelete(scratch);
	return 0;
}

PG_FUNCTION_INFO_V1(fuzz);

/* fuzz(text[]) takes libFuzzer's command line, and exits when that ends. */
Datum
fuzz(PG_FUNCTION_ARGS)
{
	Datum *words;
	int argc;
	char **argv;

	deconstruct_array(PG_GETARG_ARRAYTYPE_P(0), TEXTOID, -1, false, TYPALIGN_INT, &words, NULL,
					  &argc);
	argv = palloc0((argc + 1) * sizeof(char *));
	for (int i = 0; i < argc; i++)
		argv[i] = TextDatumGetCString(words[i]);

	ExitOnAnyError = false;

	/* libFuzzer leaves alone any signal that already has a handler. */
	pqsignal(SIGALRM, SIG_DFL);
	pqsignal(SIGINT, SIG_DFL);
	pqsignal(SIGTERM, SIG_DFL);

	_exit(LLVMFuzzerRunDriver(&argc, &argv, run_input));
}

void
fuzz_require_parsable(const char *sql)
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
