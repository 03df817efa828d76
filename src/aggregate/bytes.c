/*
 * bytes.c
 *	  Little-endian numbers and strings, written to and read from a buffer.
 */
#include "postgres.h"

#include "common/int.h"
#include "mb/pg_wchar.h"

#include "aggregate/bytes.h"

/* Most states hold one value, and initStringInfo() would take a kilobyte. */
#define FIRST_BUFFER_SIZE 64

void
state_invalid(const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
			errmsg("invalid aggregate state"), errdetail_internal("%s", detail));
}

void
writer_init(Writer *out, int reserved, bool local)
{
	Assert(reserved < FIRST_BUFFER_SIZE);
	out->buffer = (StringInfoData){
		.data = palloc(FIRST_BUFFER_SIZE),
		.len = reserved,
		.maxlen = FIRST_BUFFER_SIZE,
	};
	out->local = local;
}

uint64
get_long_varint(Reader *in)
{
	uint64 value = 0;

	for (int shift = 0;; shift += 7)
	{
		uint8 byte = get_byte(in);

		if (shift == 63 && byte > 1)
			state_invalid("A number has more than 64 bits.");
		value |= (uint64) (byte & 0x7F) << shift;
		if (byte < 0x80)
			return value;
	}
}

int
get_length(Reader *in, int item_bytes)
{
	uint64 length = get_varint(in);

	if (length > PG_INT32_MAX || length * item_bytes > reader_remaining(in))
		state_invalid("A length exceeds what the state holds.");
	return (int) length;
}

int64
get_count(Reader *in)
{
	uint64 count = get_varint(in);

	if (count > PG_INT64_MAX)
		state_invalid("A count is out of range.");
	return (int64) count;
}

int64
get_positive_count(Reader *in)
{
	int64 count = get_count(in);

	if (count == 0)
		state_invalid("A count is out of range.");
	return count;
}

int64
add_counts(int64 a, int64 b)
{
	int64 sum;

	if (unlikely(pg_add_s64_overflow(a, b, &sum)))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE), errmsg("bigint out of range"));
	return sum;
}

void
put_string(Writer *out, const void *data, Size length)
{
	put_varint(out, length);
	memcpy(put_space(out, (int) length), data, length);
}

const char *
get_string(Reader *in, int *length)
{
	*length = get_length(in, 1);
	return (const char *) get_bytes(in, *length);
}

/* SQL_ASCII says nothing about what its bytes mean, so they stay as they are. */
static bool
needs_conversion(void)
{
	return GetDatabaseEncoding() != PG_UTF8 && GetDatabaseEncoding() != PG_SQL_ASCII;
}

const char *
text_as_utf8(const char *data, int *length)
{
	const char *converted = needs_conversion() ? pg_server_to_any(data, *length, PG_UTF8) : data;

	if (converted != data)
		*length = (int) strlen(converted);
	return converted;
}

void
put_text(Writer *out, const char *data, int length)
{
	data = text_as_utf8(data, &length);
	put_string(out, data, length);
}

/* The result is not terminated, and may point into the state. */
const char *
get_text(Reader *in, int *length)
{
	const char *data = get_string(in, length);
	const char *converted;

	if (!pg_verify_mbstr(needs_conversion() ? PG_UTF8 : GetDatabaseEncoding(), data, *length, true))
		state_invalid("A string is not valid UTF-8.");
	if (!needs_conversion())
		return data;

	converted = pg_any_to_server(data, *length, PG_UTF8);
	if (converted != data)
		*length = (int) strlen(converted);
	return converted;
}

char *
get_cstring(Reader *in)
{
	int length;
	const char *data = get_text(in, &length);

	return pnstrdup(data, length);
}
