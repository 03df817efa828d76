/*
 * state.c
 *    Fuzzes the reader of aggregate states.
 *
 * The input is a state without its checksum, which no mutation would get past.
 * Whatever is accepted must merge, finish, and be written as a sound state.
 */
#include "postgres.h"

#include "fuzz.h"
#include "port/pg_crc32c.h"
#include "utils/lsyscache.h"

#include "aggregate/aggregation.h"
#include "aggregate/format.h"
#include "base/compat.h"

/* From malloc, so that the sanitizer knows where it ends; freed by the next call. */
static bytea *
with_checksum(const char *data, size_t size)
{
	static bytea *state;
	pg_crc32c crc;

	INIT_CRC32C(crc);
	COMP_CRC32C(crc, data, size);
	FIN_CRC32C(crc);
	crc = little_endian_32(crc);

	free(state);
	state = malloc(VARHDRSZ + size + sizeof(crc));
	if (state == NULL)
		elog(ERROR, "out of memory");
	SET_VARSIZE(state, VARHDRSZ + size + sizeof(crc));
	memcpy(VARDATA(state), data, size);
	memcpy(VARDATA(state) + size, &crc, sizeof(crc));
	return state;
}

static void
require_sound(const bytea *state)
{
	PG_TRY();
	{
		aggregation_check_state(VARDATA(state), VARSIZE(state) - VARHDRSZ);
	}
	PG_CATCH();
	{
		elog(ERROR, "a state that was just written cannot be read");
	}
	PG_END_TRY();
}

/* Printing the result shows whether it is a sound value of the promised type. */
static void
print_result(const bytea *state)
{
	StateHeader header = format_header(VARDATA(state), VARSIZE(state) - VARHDRSZ);
	Oid type = header.kind->returns_array ? get_array_type(header.type->oid) : header.type->oid;
	bool isnull;
	Datum result = aggregation_finalize(state, (Parameter){InvalidOid}, &isnull);
	Oid output;
	bool is_varlena;

	getTypeOutputInfo(type, &output, &is_varlena);
	if (!isnull)
		(void) OidOutputFunctionCall(output, result);
}

void
fuzz_target(const char *data, size_t size)
{
	const bytea *state = with_checksum(data, size);
	Aggregation *aggregation = NULL;
	const bytea *merged;

	aggregation_check_state(VARDATA(state), VARSIZE(state) - VARHDRSZ);
	print_result(state);

	for (int i = 0; i < 2; i++)
		aggregation = aggregation_merge(aggregation, NULL, state, CurrentMemoryContext);
	merged = aggregation_state(aggregation_combine(NULL, aggregation, CurrentMemoryContext));
	require_sound(merged);
	print_result(merged);
}
