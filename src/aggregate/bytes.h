/*
 * bytes.h
 *	  Little-endian numbers and strings, written to and read from a buffer.
 *
 * Reading trusts nothing: it raises an error rather than pass the end.
 */
#ifndef MATVIEW_CH_AGGREGATE_BYTES_H
#define MATVIEW_CH_AGGREGATE_BYTES_H

#include "lib/stringinfo.h"
#include "port/pg_bitutils.h"
#include "port/pg_bswap.h"

/*
 * "local" marks bytes that only pass between the processes of one query.  They
 * may hold OIDs and raw datums, which a stored state never does.
 */
typedef struct Writer
{
	StringInfoData buffer;
	bool local;
} Writer;

typedef struct Reader
{
	const uint8 *next;
	const uint8 *end;
	bool local;
} Reader;

extern _Noreturn void state_invalid(const char *detail);

/* The first "reserved" bytes are left for the caller to fill in. */
extern void writer_init(Writer *out, int reserved, bool local);

extern void put_string(Writer *out, const void *data, Size length);
extern const char *get_string(Reader *in, int *length);

/* Text is in the database's encoding in memory, and in UTF-8 in a state. */
extern const char *text_as_utf8(const char *data, int *length);
extern void put_text(Writer *out, const char *data, int length);
extern const char *get_text(Reader *in, int *length);
extern char *get_cstring(Reader *in);

extern uint64 get_long_varint(Reader *in);

/* A number of items that follow, each of at least "item_bytes" bytes. */
extern int get_length(Reader *in, int item_bytes);

/* A number of rows, and the sum of two such. */
extern int64 get_count(Reader *in);
extern int64 get_positive_count(Reader *in);
extern int64 add_counts(int64 a, int64 b);

#ifdef WORDS_BIGENDIAN
#define little_endian_32(x) pg_bswap32(x)
#define little_endian_64(x) pg_bswap64(x)
#else
#define little_endian_32(x) (x)
#define little_endian_64(x) (x)
#endif

static inline uint64
float8_bits(float8 value)
{
	uint64 bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

static inline float8
float8_from_bits(uint64 bits)
{
	float8 value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

/* Appends "length" bytes for the caller to fill in. */
static inline uint8 *
put_space(Writer *out, int length)
{
	StringInfo buffer = &out->buffer;

	if (unlikely(length >= buffer->maxlen - buffer->len))
		enlargeStringInfo(buffer, length);
	buffer->len += length;
	return (uint8 *) buffer->data + buffer->len - length;
}

static inline void
put_byte(Writer *out, uint8 value)
{
	*put_space(out, 1) = value;
}

static inline void
put_uint32(Writer *out, uint32 value)
{
	value = little_endian_32(value);
	memcpy(put_space(out, sizeof(value)), &value, sizeof(value));
}

static inline void
put_uint64(Writer *out, uint64 value)
{
	value = little_endian_64(value);
	memcpy(put_space(out, sizeof(value)), &value, sizeof(value));
}

static inline void
put_float8(Writer *out, float8 value)
{
	put_uint64(out, float8_bits(value));
}

static inline int
varint_size(uint64 value)
{
	return pg_leftmost_one_pos64(value | 1) / 7 + 1;
}

static inline void
put_varint(Writer *out, uint64 value)
{
	uint8 *next = put_space(out, varint_size(value));

	for (; value >= 0x80; value >>= 7)
		*next++ = (uint8) value | 0x80;
	*next = (uint8) value;
}

/* The sign goes in the lowest bit, so that small negative numbers are short too. */
static inline void
put_signed(Writer *out, int64 value)
{
	put_varint(out, value < 0 ? ~((uint64) value << 1) : (uint64) value << 1);
}

static inline Size
reader_remaining(const Reader *in)
{
	return in->end - in->next;
}

static inline const uint8 *
get_bytes(Reader *in, Size length)
{
	if (unlikely(length > reader_remaining(in)))
		state_invalid("The state ends too soon.");
	in->next += length;
	return in->next - length;
}

static inline uint8
get_byte(Reader *in)
{
	return *get_bytes(in, 1);
}

static inline uint32
get_uint32(Reader *in)
{
	uint32 value;

	memcpy(&value, get_bytes(in, sizeof(value)), sizeof(value));
	return little_endian_32(value);
}

static inline uint64
get_uint64(Reader *in)
{
	uint64 value;

	memcpy(&value, get_bytes(in, sizeof(value)), sizeof(value));
	return little_endian_64(value);
}

static inline float8
get_float8(Reader *in)
{
	return float8_from_bits(get_uint64(in));
}

static inline uint64
get_varint(Reader *in)
{
	if (in->next < in->end && *in->next < 0x80)
		return *in->next++;
	return get_long_varint(in);
}

static inline int64
get_signed(Reader *in)
{
	uint64 value = get_varint(in);

	return (int64) (value & 1 ? ~(value >> 1) : value >> 1);
}

#endif
