/*
 * format.c
 *	  The envelope of a stored state: header, compression and checksum.
 *
 * The checksum is verified where a state enters the database, and not on each
 * read.  No reader relies on it for safety.
 *
 * Every version of lz4 reads every other's blocks, but they need not write the
 * same ones.  So input keeps a state's bytes as they come, which lets a logical
 * subscriber find its row, and nothing takes other bytes for another meaning.
 */
#include "postgres.h"

#include <lz4.h>

#include "port/pg_crc32c.h"

#include "aggregate/format.h"
#include "base/compat.h"

#define FORMAT_MAGIC 'M'
#define FORMAT_VERSION 1
#define FORMAT_COMPRESSED 0x80

#define HEADER_SIZE 4
#define CHECKSUM_SIZE 4

/* Compression must save an eighth of a payload of at least this size. */
#define COMPRESS_FROM 256

/* No byte of an LZ4 block stands for more bytes than this. */
#define LZ4_MAX_RATIO 255

static uint32
checksum(const char *data, Size length)
{
	pg_crc32c crc;

	INIT_CRC32C(crc);
	COMP_CRC32C(crc, data, length);
	FIN_CRC32C(crc);
	return crc;
}

static _Noreturn void
too_new(const char *what, int number)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("aggregate state has unknown %s %d", what, number),
			errhint("If a later version of matview_ch made it, upgrade this server's."));
}

StateHeader
format_header(const char *data, Size length)
{
	const uint8 *bytes = (const uint8 *) data;
	StateHeader header;

	if (length == 0 || bytes[0] != FORMAT_MAGIC)
		state_invalid("These bytes were not made by a State aggregate of matview_ch.");
	if (length < HEADER_SIZE + CHECKSUM_SIZE)
		state_invalid("The state ends too soon.");
	if (bytes[1] != FORMAT_VERSION)
		too_new("format version", bytes[1]);

	header.kind = kind_by_code(bytes[2]);
	header.type = value_type_by_code(bytes[3] & ~FORMAT_COMPRESSED);
	header.compressed = (bytes[3] & FORMAT_COMPRESSED) != 0;
	if (header.kind == NULL)
		too_new("kind", bytes[2]);
	if (header.type == NULL)
		too_new("type", bytes[3] & ~FORMAT_COMPRESSED);
	if (!kind_allows_type(header.kind, header.type->oid))
		state_invalid("The state's type does not go with its kind.");
	return header;
}

void
format_verify_checksum(const char *data, Size length)
{
	const uint8 *end = (const uint8 *) data + length;
	Reader trailer = {.next = end - CHECKSUM_SIZE, .end = end};

	if (get_uint32(&trailer) != checksum(data, length - CHECKSUM_SIZE))
		state_invalid("The checksum is wrong: the state was cut short or changed.");
}

static Reader
decompress(Reader *in)
{
	uint64 size = get_varint(in);
	int compressed_size = (int) reader_remaining(in);
	char *payload;

	if (size < COMPRESS_FROM || size > STATE_MAX_BYTES ||
		size > (uint64) compressed_size * LZ4_MAX_RATIO)
		state_invalid("The size before compression is out of range.");

	payload = palloc(size);
	if (LZ4_decompress_safe((const char *) in->next, payload, compressed_size, (int) size) !=
		(int) size)
		state_invalid("The compressed data is corrupt.");
	return (Reader){.next = (uint8 *) payload, .end = (uint8 *) payload + size};
}

Reader
format_payload(const StateHeader *header, const char *data, Size length)
{
	const uint8 *bytes = (const uint8 *) data;
	Reader in = {.next = bytes + HEADER_SIZE, .end = bytes + length - CHECKSUM_SIZE};

	return header->compressed ? decompress(&in) : in;
}

/* Replaces what follows "start" by its compressed form, if that pays. */
static bool
compress(Writer *out, int start)
{
	int size = out->buffer.len - start;
	int room = size - size / 8;
	char *compressed;
	int compressed_size;

	if (size < COMPRESS_FROM)
		return false;

	compressed = palloc(room);
	compressed_size = LZ4_compress_default(out->buffer.data + start, compressed, size, room);
	if (compressed_size > 0)
	{
		out->buffer.len = start;
		put_varint(out, size);
		memcpy(put_space(out, compressed_size), compressed, compressed_size);
	}
	pfree(compressed);
	return compressed_size > 0;
}

bytea *
format_write(Accumulator *accumulator)
{
	const int start = VARHDRSZ + HEADER_SIZE;
	Writer out;
	bool compressed;
	uint8 *header;

	writer_init(&out, start, false);
	accumulator->kind->write(accumulator, &out);
	kind_check_size(accumulator->kind, 0, out.buffer.len - start);
	compressed = compress(&out, start);

	header = (uint8 *) out.buffer.data + VARHDRSZ;
	header[0] = FORMAT_MAGIC;
	header[1] = FORMAT_VERSION;
	header[2] = kind_code(accumulator->kind);
	header[3] = accumulator->type->code | (compressed ? FORMAT_COMPRESSED : 0);
	put_uint32(&out, checksum((char *) header, out.buffer.len - VARHDRSZ));

	SET_VARSIZE(out.buffer.data, out.buffer.len);
	return (bytea *) out.buffer.data;
}

bytea *
format_relabel(const bytea *state, const ValueType *type)
{
	bytea *copy = DatumGetByteaPCopy(PointerGetDatum(state));
	uint8 *bytes = (uint8 *) VARDATA(copy);
	Size length = VARSIZE(copy) - VARHDRSZ;
	bool compressed = format_header(VARDATA(copy), length).compressed;
	uint32 sum;

	bytes[3] = type->code | (compressed ? FORMAT_COMPRESSED : 0);
	sum = little_endian_32(checksum(VARDATA(copy), length - CHECKSUM_SIZE));
	memcpy(bytes + length - CHECKSUM_SIZE, &sum, CHECKSUM_SIZE);
	return copy;
}
