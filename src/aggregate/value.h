/*
 * value.h
 *	  The SQL values that aggregates keep: copying, ordering, writing, reading.
 */
#ifndef MATVIEW_CH_AGGREGATE_VALUE_H
#define MATVIEW_CH_AGGREGATE_VALUE_H

#include "catalog/pg_type.h"
#include "fmgr.h"

#include "aggregate/bytes.h"

typedef struct ValueType ValueType;

/*
 * A stored state holds only the "storable" types of value.c's table.  Plain
 * aggregates take any type, and describe it with a code of zero.
 */
struct ValueType
{
	const char *name;
	uint8 code;
	Oid oid;
	int16 length;
	bool by_value;
	char align;
	bool collatable;
	PGFunction compare; /* NULL unless the type, or its base type, is storable */
	void (*write)(Writer *out, const ValueType *type, Datum value);
	Datum (*read)(Reader *in, const ValueType *type);
};

/* These three give NULL if there is no such storable type. */
extern const ValueType *value_type_by_code(uint8 code);
extern const ValueType *value_type_by_name(const char *name, int length);
extern const ValueType *value_type_storable(Oid type);

/* Describes exactly this type, allocating if it is not in the table. */
extern const ValueType *value_type_of(Oid type);
extern const ValueType *value_type_copy(const ValueType *type, MemoryContext context);

/* Copies are flat: neither compressed nor stored out of line. */
extern Datum value_copy(const ValueType *type, Datum value, MemoryContext context);
extern void value_free(const ValueType *type, Datum value);
extern Size value_size(const ValueType *type, Datum value);

/* Sets a slot that is zero or holds an earlier copy. */
extern void value_replace(const ValueType *type, Datum *slot, Datum value, MemoryContext context);

/* An order that is the same in every database; needs type->compare. */
extern int value_compare_portably(const ValueType *type, Datum a, Datum b);

extern Datum value_array(const ValueType *type, Datum *values, int count);

/* For smallint, integer, and the types that are a bigint inside. */
static inline int64
value_as_integer(Oid type, Datum value)
{
	return type == INT2OID	 ? DatumGetInt16(value)
		   : type == INT4OID ? DatumGetInt32(value)
							 : DatumGetInt64(value);
}

static inline void
value_write(Writer *out, const ValueType *type, Datum value)
{
	type->write(out, type, value);
}

/* The caller may value_free() the result. */
static inline Datum
value_read(Reader *in, const ValueType *type)
{
	return type->read(in, type);
}

#endif
