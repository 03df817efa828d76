/*
 * sql_value.h
 *    A translated expression: PostgreSQL text, and what ClickHouse would know of it.
 *
 * An expression always gives the same text, and whatever uses a value keeps
 * its text whole.  That is what lets PostgreSQL match GROUP BY and indexes.
 */
#ifndef MATVIEW_CH_SQL_VALUE_H
#define MATVIEW_CH_SQL_VALUE_H

#include "catalog/pg_type.h"

#include "dialect/function/translation.h"

/* How tightly the text's outermost operator binds in PostgreSQL. */
typedef enum ChLevel
{
	LEVEL_OR,
	LEVEL_AND,
	LEVEL_NOT,
	LEVEL_COMPARISON,
	LEVEL_OPERATOR,
	LEVEL_SUM,
	LEVEL_PRODUCT,
	LEVEL_AFFIX, /* a sign, COLLATE, AT TIME ZONE */
	LEVEL_ATOM,
} ChLevel;

typedef struct ChValue
{
	const char *sql;
	ChLevel level;
	const ChType *type;

	/*
	 * The type of `sql`.  To spare casts it may differ from ch_type_oid(): a
	 * condition is a boolean, an integer has any width, a literal is as written.
	 */
	Oid oid;

	const char *literal;	 /* its text, if it is one */
	List *parts;			 /* the arguments of [...], map(...) or (...); JSON and a path in it */
	const char *qualified;	 /* if it is a column: its name with its table's */
	struct ChValue *date_of; /* the column of times that it is the date of */
	bool is_collated;		 /* as "C" */
	bool reads_row;
	bool has_aggregate;
	bool is_total; /* it has an aggregate that does more than pick a value */
	bool has_window;
	bool shows_order; /* of a map's keys, which need not be ClickHouse's */
	bool is_stable;	  /* PostgreSQL does not call it immutable */
} ChValue;

/*
 * sql_value.c.  ch_make() fills in a template, and the result inherits Nullable and
 * the flags from the values in it:
 *   %v a value    %a a value that needs no parentheses    %L a list of values
 *   %l, %r the left or right operand of an operator of this level
 *   %s trusted text    %q text to quote    %d an int    %t a ChType
 */
extern ChValue *ch_make(const ChType *type, ChLevel level, const char *template, ...);
extern ChValue *ch_fill(const ChType *type, const char *template, List *values);
extern ChValue *ch_typed(const ChValue *value, const ChType *type);
extern ChValue *ch_held_as(ChValue *value, Oid oid);
extern ChValue *ch_as_condition(ChValue *value);
extern ChValue *ch_as_stable(ChValue *value);
extern ChValue *ch_showing_order(const ChValue *value, bool shows_order);
extern ChValue *ch_chain(const ChType *type, ChLevel level, const char *op, List *values);
extern ChValue *ch_literal(const ChType *type, const char *text);
extern ChValue *ch_integer(int64 number);
extern ChValue *ch_null(const ChType *type);
extern ChValue *ch_zero(const ChType *type);
extern ChValue *ch_or_zero(ChValue *value);
extern ChValue *ch_null_if_any(ChValue *value, List *arguments);
extern ChValue *ch_exact(ChValue *value);
extern ChValue *ch_storable(ChValue *value);
extern ChValue *ch_bare(ChValue *value);
extern ChValue *ch_number(ChValue *value);
extern ChValue *ch_float(ChValue *value);
extern ChValue *ch_collated(ChValue *value);
extern ChValue *ch_enum_number(ChValue *value);
extern ChValue *ch_sortable(ChScope *scope, ChValue *value);
extern ChValue *ch_condition(ChScope *scope, ChValue *value);
extern int ch_integer_width(Oid oid);

/* Only the text, for what is not a value. */
#define ch_sql(...) ((char *) ch_make(&ch_nothing, LEVEL_ATOM, __VA_ARGS__)->sql)

#define ch_is_null(value) ((value)->type->kind == CH_NOTHING)
#define ch_is_nanotime(value) (ch_has_nanoseconds((value)->type) && (value)->oid != TIMESTAMPTZOID)
#define ch_is_string_literal(value) ((value)->literal && (value)->type->kind == CH_STRING)

/* convert.c.  ch_convert() is CAST, but keeps Nullable as the value has it. */
extern ChValue *ch_convert(ChScope *scope, ChValue *value, const ChType *type);
extern ChValue *ch_parse_text(ChScope *scope, ChValue *text, const ChType *type, bool or_null);
extern ChValue *ch_cast_text(ChScope *scope, ChValue *text, const ChType *type);
extern const ChType *ch_common_type(ChScope *scope, List *values);
extern Oid ch_unify(ChScope *scope, List *values, const ChType *type);

/* fn_time.c */
extern ChValue *ch_convert_time(ChScope *scope, ChValue *value, const ChType *type);
extern ChValue *ch_time_number(ChScope *scope, ChValue *time, bool with_fraction);
extern ChValue *ch_add_to_time(ChScope *scope, ChValue *time, const char *op, ChValue *amount);

/* fn_json.c.  The first is json.name, and the second converts a value of that to another type. */
extern ChValue *ch_json_member(ChScope *scope, ChValue *json, const char *name);
extern ChValue *ch_from_dynamic(ChScope *scope, ChValue *value, const ChType *type);

/* fn_compare.c */
extern ChValue *ch_compare(ChScope *scope, ChValue *a, const char *op, ChValue *b);

/* container.c */
extern ChValue *ch_make_container(ChScope *scope, const ChType *type, List *parts);
extern ChValue *ch_make_tuple(List *elements,
							  const ChType *type); /* NULL for the elements' types */
extern List *ch_tuple_elements(ChValue *tuple);
extern ChValue *ch_from_nested(ChValue *json, const ChType *type);
extern ChValue *ch_as_element(ChValue *value);
extern ChValue *ch_from_element(ChValue *element);
extern ChValue *ch_map_keys(ChScope *scope, ChValue *map);
extern ChValue *ch_map_values(ChScope *scope, ChValue *map);
extern ChValue *ch_map_entries(ChScope *scope, ChValue *map);
extern ChValue *ch_make_map(ChScope *scope, ChValue *keys, ChValue *values);
extern ChValue *ch_pick_fields(ChScope *scope, ChValue *tuples, int position);

/*
 * An expression for each element of arrays that go in step.  Build it in
 * `scope` from `elements`, and bring in any other value with ch_each_capture().
 */
typedef struct ChEach
{
	ChScope *scope;
	List *elements;
	List *arguments;   /* the arrays, then what is captured */
	bool reads_tables; /* which each_element() cannot */
} ChEach;

extern ChEach *ch_each_begin(ChScope *scope, List *arrays);
extern ChValue *ch_each_capture(ChEach *each, ChValue *value);
extern ChValue *ch_each_end(ChEach *each, ChValue *result);

/* fn_number.c.  Into the type's range, as C's casts do. */
extern ChValue *ch_wrapped(ChValue *number, const ChType *type);

/*
 * The type for matview_ch.to_text() and its like, which are immutable and so take no
 * session's zone.
 */
extern char *ch_type_argument(const ChType *type);

#endif
