/*
 * format.h
 *	  The envelope of a stored state: header, compression and checksum.
 *
 * docs/state-format.md describes the bytes.
 */
#ifndef MATVIEW_CH_AGGREGATE_FORMAT_H
#define MATVIEW_CH_AGGREGATE_FORMAT_H

#include "aggregate/kind.h"

typedef struct StateHeader
{
	const StateKind *kind;
	const ValueType *type;
	bool compressed;
} StateHeader;

/* Raises an error unless these bytes start as a state that this version can read. */
extern StateHeader format_header(const char *data, Size length);
extern void format_verify_checksum(const char *data, Size length);

/* The payload, which is in "data" or in the current memory context. */
extern Reader format_payload(const StateHeader *header, const char *data, Size length);

extern bytea *format_write(Accumulator *accumulator);

/* A copy that says it is of another type, whose values must be written alike. */
extern bytea *format_relabel(const bytea *state, const ValueType *type);

#endif
