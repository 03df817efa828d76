/*
 * type_sql.c
 *    The PostgreSQL type that holds each ClickHouse type, and the way back.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "aggregate/state.h"
#include "base/sql.h"
#include "dialect/type/types.h"

#define MICROSECOND_DIGITS 6

/* The scale at which we read a numeric that has none. */
#define UNCONSTRAINED_SCALE 20

typedef struct Builtin
{
	Oid oid;
	const char *name;
	ChType natural; /* what a column of this type is when nothing says more */
} Builtin;

static const Builtin builtins[] = {
	{INT2OID, "smallint", {CH_INT, 16, true}},
	{INT4OID, "integer", {CH_INT, 32, true}},
	{INT8OID, "bigint", {CH_INT, 64, true}},
	{BOOLOID, "boolean", {CH_BOOL, 8}},
	{FLOAT4OID, "real", {CH_FLOAT, 32, true}},
	{FLOAT8OID, "float8", {CH_FLOAT, 64, true}},
	{NUMERICOID,
	 "numeric",
	 {CH_DECIMAL, 0, true, .size = CH_MAX_DECIMAL_DIGITS, .scale = UNCONSTRAINED_SCALE}},
	{TEXTOID, "text", {CH_STRING}},
	{BYTEAOID, "bytea", {CH_BYTES}},
	{DATEOID, "date", {CH_DATE, 16}},
	{TIMESTAMPTZOID, "timestamptz", {CH_DATETIME, 64, .scale = MICROSECOND_DIGITS}},
	{UUIDOID, "uuid", {CH_UUID}},
	{INETOID, "inet", {CH_IP, 128}},
	{JSONBOID, "jsonb", {CH_FOREIGN, .sql_name = "jsonb"}},

	/* Read through a cast to one of the above. */
	{VARCHAROID, NULL, {CH_STRING}},
	{BPCHAROID, NULL, {CH_STRING}},
	{NAMEOID, NULL, {CH_STRING}},
	{TIMESTAMPOID, NULL, {CH_DATETIME, 64, .scale = MICROSECOND_DIGITS}},
};

static const Builtin *
find_builtin(Oid oid)
{
	for (int i = 0; i < lengthof(builtins); i++)
	{
		if (builtins[i].oid == oid)
			return &builtins[i];
	}
	return NULL;
}

/* Invalid until ALTER EXTENSION UPDATE. */
Oid
ch_nanotime_oid(void)
{
	return sql_own_type("timestamp_ns");
}

bool
ch_has_nanoseconds(const ChType *type)
{
	return type->kind == CH_DATETIME && type->scale > MICROSECOND_DIGITS &&
		   OidIsValid(ch_nanotime_oid());
}

Oid
ch_type_oid(const ChType *type)
{
	static const Oid oids[] = {[CH_NOTHING] = TEXTOID,
							   [CH_BOOL] = BOOLOID,
							   [CH_DECIMAL] = NUMERICOID,
							   [CH_STRING] = TEXTOID,
							   [CH_BYTES] = BYTEAOID,
							   [CH_DATE] = DATEOID,
							   [CH_DATETIME] = TIMESTAMPTZOID,
							   [CH_UUID] = UUIDOID,
							   [CH_IP] = INETOID,
							   [CH_ENUM] = TEXTOID,
							   [CH_MAP] = JSONBOID,
							   [CH_TUPLE] = JSONBOID,
							   [CH_INTERVAL] = INT8OID};
	int bits = type->is_signed ? type->bits : type->bits * 2;

	if (type->sql_name)
		return InvalidOid;
	if (type->is_wide)
		return NUMERICOID;
	if (type->kind == CH_INT)
		return bits <= 16 ? INT2OID : bits == 32 ? INT4OID : INT8OID;
	if (ch_has_nanoseconds(type))
		return ch_nanotime_oid();
	if (type->kind == CH_FLOAT)
		return type->bits == 32 ? FLOAT4OID : FLOAT8OID;
	if (type->kind == CH_ARRAY)
		return ch_is_container(type->element) ? JSONBARRAYOID
											  : get_array_type(ch_type_oid(type->element));
	return oids[type->kind];
}

const char *
ch_type_sql(const ChType *type)
{
	if (type->kind == CH_ARRAY)
		return psprintf("%s[]",
						ch_is_container(type->element) ? "jsonb" : ch_type_sql(type->element));
	if (ch_has_nanoseconds(type))
		return EXTENSION_SCHEMA ".timestamp_ns";
	return type->sql_name ? type->sql_name : find_builtin(ch_type_oid(type))->name;
}

/* With its modifiers, so that rows which do not come through the dialect keep to the type too. */
const char *
ch_column_type_sql(const ChType *type)
{
	if (type->kind == CH_ARRAY && !ch_is_container(type->element))
		return psprintf("%s[]", ch_column_type_sql(type->element));
	if (type->is_wide)
		return psprintf("numeric(%d, 0)", type->bits == 64 ? 20 : type->bits == 128 ? 39 : 78);
	if (type->kind == CH_DECIMAL)
		return psprintf("numeric(%d, %d)", type->size, type->scale);
	if (type->kind == CH_DATETIME && type->scale < MICROSECOND_DIGITS)
		return psprintf("timestamptz(%d)", type->scale);
	return ch_type_sql(type);
}

static int
compare_enum_rows(const ListCell *a, const ListCell *b)
{
	return ((Form_pg_enum) lfirst(a))->enumsortorder < ((Form_pg_enum) lfirst(b))->enumsortorder
			   ? -1
			   : 1;
}

static List *
read_labels(Oid oid)
{
	CatCList *members = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(oid));
	List *labels = NIL;
	ListCell *cell;

	for (int i = 0; i < members->n_members; i++)
		labels = lappend(labels, GETSTRUCT(&members->members[i]->tuple));
	list_sort(labels, compare_enum_rows);
	foreach (cell, labels)
	{
		char *name = pstrdup(NameStr(((Form_pg_enum) lfirst(cell))->enumlabel));

		lfirst(cell) = ch_copy(&(ChLabel){name, foreach_current_index(cell) + 1});
	}
	ReleaseCatCacheList(members);
	return labels;
}

/* A state type is named for what it gives: int8_state, text_array_state. */
char *
ch_state_type_sql(Oid result, bool is_array)
{
	HeapTuple row = SearchSysCache1(TYPEOID, ObjectIdGetDatum(result));
	char *name;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for type %u", result);
	name = psprintf(EXTENSION_SCHEMA ".%s%s_state",
					NameStr(((Form_pg_type) GETSTRUCT(row))->typname), is_array ? "_array" : "");
	ReleaseSysCache(row);
	return name;
}

static const ChType *
state_result(const char *sql_name)
{
	for (const Builtin *builtin = builtins; builtin->name; builtin++)
	{
		if (strcmp(sql_name, ch_state_type_sql(builtin->oid, false)) == 0)
			return ch_type_from_oid(builtin->oid, -1);
		if (strcmp(sql_name, ch_state_type_sql(builtin->oid, true)) == 0)
			return ch_type_from_oid(get_array_type(builtin->oid), -1);
	}
	return NULL;
}

const ChType *
ch_type_from_oid(Oid oid, int32 typmod)
{
	const Builtin *builtin = find_builtin(oid = getBaseTypeAndTypmod(oid, &typmod));
	ChType *type = ch_copy(builtin ? &builtin->natural : &(ChType){CH_FOREIGN});

	if (type->kind == CH_DATETIME && typmod >= 0)
		return typmod == 0 ? &ch_datetime : ch_datetime_type(64, typmod, NULL);
	if (type->kind == CH_DECIMAL && typmod >= VARHDRSZ)
	{
		int precision = (typmod - VARHDRSZ) >> 16;
		int scale = (typmod - VARHDRSZ) & 0xFFFF;

		if (scale <= precision && precision <= CH_MAX_DECIMAL_DIGITS)
			return ch_decimal_type(precision, scale);
	}
	if (builtin)
		return type;
	if (oid == ch_nanotime_oid())
		return ch_datetime_type(64, 9, NULL);

	if (OidIsValid(get_element_type(oid)))
	{
		const ChType *element = ch_type_from_oid(get_element_type(oid), typmod);

		if (element->kind < CH_ARRAY)
			return ch_copy(&(ChType){CH_ARRAY, .element = element});
	}
	type->sql_name = format_type_be_qualified(oid);
	if (type_is_enum(oid) && (type->labels = read_labels(oid)))
	{
		type->kind = CH_ENUM;
		type->bits = 16;
	}
	else if (state_is_type(oid) && (type->element = state_result(type->sql_name)))
		type->kind = CH_STATE;
	return type;
}

/*
 * The type of a column whose comment says `declared`.  That holds only while
 * the column's own type fits it, since ALTER COLUMN leaves the comment alone.
 */
const ChType *
ch_type_as_stored(const ChType *declared, const ChType *natural, Oid oid)
{
	ChType *type = ch_copy(declared);

	if (declared->kind == CH_ARRAY && natural->kind == CH_ARRAY)
		type->element =
			ch_type_as_stored(declared->element, natural->element, get_base_element_type(oid));
	else if (declared->kind == CH_INT && declared->bits == 64 && !declared->is_signed &&
			 oid == NUMERICOID && (natural->scale == 0 || natural->size == CH_MAX_DECIMAL_DIGITS))
		type->is_wide = true;
	else if (declared->kind == CH_STRING && oid == BYTEAOID)
		type->kind = CH_BYTES;
	else if (declared->kind == CH_ENUM &&
			 strcmp(ch_labels_sql(declared), ch_labels_sql(natural)) == 0)
		type->sql_name = natural->sql_name;
	else if (declared->kind == CH_STATE)
		return natural->kind == CH_STATE && strcmp(declared->sql_name, natural->sql_name) == 0
				   ? declared
				   : natural;
	else if ((declared->is_json && oid == JSONBOID) ||
			 (declared->kind == CH_ARRAY && declared->element->is_json && oid == JSONBARRAYOID) ||
			 (ch_has_nanoseconds(declared) && oid == TIMESTAMPTZOID))
		return declared; /* the latter is as version 0.1.0 made it */
	else if (ch_type_oid(declared) != oid ||
			 (natural->kind == CH_DECIMAL && natural->size != CH_MAX_DECIMAL_DIGITS &&
			  natural->scale != declared->scale))
		return natural;
	return type;
}

/* An enum's labels, quoted and with commas between them. */
char *
ch_labels_sql(const ChType *type)
{
	List *labels = NIL;

	foreach_ptr (ChLabel, label, type->labels)
		labels = lappend(labels, quote_literal_cstr(label->name));
	return sql_join(labels, ", ");
}
