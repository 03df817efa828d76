/*
 * types.h
 *    ClickHouse's types, and the PostgreSQL types that hold them.
 *
 * A map, a tuple and whatever is inside one of them is jsonb, and so is an
 * array that is an element of another.
 */
#ifndef MATVIEW_CH_TYPES_H
#define MATVIEW_CH_TYPES_H

#include "dialect/parse/syntax.h"

typedef enum ChKind
{
	CH_NOTHING, /* of NULL, and of the elements of [] */
	CH_INT,
	CH_BOOL,
	CH_FLOAT,
	CH_DECIMAL,
	CH_STRING,
	CH_BYTES, /* a string that may not be valid text, such as a digest */
	CH_DATE,
	CH_DATETIME,
	CH_UUID,
	CH_IP,
	CH_ENUM,
	CH_ARRAY,
	CH_MAP,
	CH_TUPLE,
	CH_STATE,
	CH_INTERVAL, /* its value is the number of units */
	CH_FOREIGN,	 /* a PostgreSQL type that ClickHouse lacks: it can only be passed along */
} ChKind;

typedef struct ChLabel
{
	const char *name;
	int number;
} ChLabel;

typedef struct ChType
{
	ChKind kind;
	int bits; /* what tells Int8 from Int64, Date from Date32, IPv4 from IPv6, ... */
	bool is_signed;
	bool is_nullable;
	bool is_low_cardinality;
	bool is_bfloat; /* a Float32 that has only eight binary digits */
	bool is_json;	/* a foreign jsonb, which stands for JSON or, if it has `bits`, Dynamic */
	bool is_wide;	/* an integer that a bigint may not hold, such as a hash */
	bool is_raw;	/* bytes that are seldom text */
	bool is_sorted; /* a map whose keys ClickHouse too has in order */
	bool is_native; /* a date of PostgreSQL's own, which has no first or last */
	int size;		/* a Decimal's precision; a FixedString's length */
	int scale;		/* digits after the point */
	const char *zone;
	const char *unit;
	List *labels;				  /* in the order of their numbers */
	const struct ChType *element; /* of an array; a map's values; what a state holds */
	const struct ChType *key;	  /* of a map; jsonb holds its text */
	List *fields;				  /* a tuple's ChTypes */
	List *field_names;			  /* NIL if they have none */

	/* For an enum, a state or a foreign type.  An enum that has none is held as text. */
	const char *sql_name;

	/* A state's function, or for any other kind that of SimpleAggregateFunction. */
	const char *function;
	List *parameters; /* strings; also the paths of JSON that have types */
	List *arguments;  /* ChTypes; also those of the paths, where Nothing stands for SKIP */
} ChType;

extern const ChType ch_nothing, ch_bool, ch_uint8, ch_uint16, ch_uint32, ch_uint64, ch_int32,
	ch_int64, ch_float32, ch_float64, ch_string, ch_date, ch_datetime, ch_uuid, ch_strings,
	ch_wide_uint64, ch_bytes, ch_dynamic;

#define CH_MAX_DECIMAL_DIGITS 76

#define ch_is_fixed_text(type) ((type)->kind == CH_STRING && (type)->size > 0)

/* types.c */
extern const ChType *ch_nullable_if(const ChType *type, bool is_nullable);
extern const ChType *ch_undecorated(const ChType *type);
extern const ChType *ch_int_type(int bits, bool is_signed);
extern const ChType *ch_decimal_type(int precision, int scale);
extern const ChType *ch_datetime_type(int bits, int scale, const char *zone);
extern const ChType *ch_array_type(const ChType *element, ChSpot spot);
extern const ChType *ch_map_type(const ChType *key, const ChType *element, ChSpot spot);
extern const ChType *ch_tuple_type(List *fields, List *names, ChSpot spot);
extern const ChType *ch_widened_for(const ChType *type, const ChType *value);
extern bool ch_is_container(const ChType *type);
extern const ChType *ch_sorted_map_type(const ChType *map);
extern bool ch_forgets_order(const ChType *type);
extern bool ch_is_number(const ChType *type);
extern bool ch_is_integer(const ChType *type);
extern bool ch_is_time(const ChType *type);
extern int64 ch_int_min(const ChType *type);
extern int64 ch_int_max(const ChType *type);
extern const ChLabel *ch_find_label(const ChType *type, const char *name);
extern void ch_check_printable(const ChType *type, ChSpot spot);
extern const ChType *ch_sum_type(const ChType *type);
extern const ChType *ch_supertype(const ChType *a, const ChType *b, ChSpot spot);

/* type_names.c: ClickHouse's spelling */
extern const ChType *ch_type_from_node(const ChNode *node);
extern const ChType *ch_type_from_text(const char *text);
extern List *ch_parameter_texts(const ChNode *function);
extern char *ch_type_text(const ChType *type);
extern char *ch_quote_string(const char *text);
extern const char *ch_quote_name(const char *name);
extern const char *ch_readable_name(const char *name);

/* type_sql.c: PostgreSQL's.  The OID is invalid for types that have an `sql_name`. */
extern Oid ch_type_oid(const ChType *type);
extern Oid ch_nanotime_oid(void);
extern bool ch_has_nanoseconds(const ChType *type);
extern const char *ch_type_sql(const ChType *type);
extern const char *ch_column_type_sql(const ChType *type);
extern char *ch_labels_sql(const ChType *type);
extern char *ch_state_type_sql(Oid result, bool is_array);
extern const ChType *ch_type_from_oid(Oid oid, int32 typmod);
extern const ChType *ch_type_as_stored(const ChType *declared, const ChType *natural, Oid oid);

#endif
