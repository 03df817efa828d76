/*
 * ordering.c
 *	  The type and collation by which min, max, argMin and argMax compare.
 *
 * A state records both.  The column that holds it cannot: the state of
 * argMin(integer, text) has an integer's type, and so no collation.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "aggregate/ordering.h"

/* Stored in states. */
enum
{
	COLLATION_DEFAULT = 0,
	COLLATION_C = 1,
	COLLATION_NAMED = 2
};

Ordering
ordering_of(const ValueType *type, Oid collation)
{
	Ordering ordering = {.type = type, .collation = type->collatable ? collation : InvalidOid};

	if (type->collatable && !OidIsValid(collation))
		ereport(ERROR, errcode(ERRCODE_INDETERMINATE_COLLATION),
				errmsg("could not determine which collation to use for string comparison"),
				errhint("Use the COLLATE clause to set the collation explicitly."));
	if (type->compare == NULL)
	{
		ordering.function = &lookup_type_cache(type->oid, TYPECACHE_CMP_PROC_FINFO)->cmp_proc_finfo;
		if (!OidIsValid(ordering.function->fn_oid))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
					errmsg("could not identify a comparison function for type %s",
						   format_type_be(type->oid)));
	}
	return ordering;
}

int
ordering_compare(const Ordering *ordering, Datum a, Datum b)
{
	if (ordering->function != NULL)
		return DatumGetInt32(FunctionCall2Coll(ordering->function, ordering->collation, a, b));
	return DatumGetInt32(
		DirectFunctionCall2Coll(ordering->type->compare, ordering->collation, a, b));
}

void
ordering_adopt(Ordering *ordering, const Ordering *other, MemoryContext context)
{
	if (ordering->type == NULL)
	{
		*ordering = *other;
		ordering->type = value_type_copy(other->type, context);
	}
	else if (ordering->type->oid != other->type->oid)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot merge states that are ordered by types %s and %s",
					   format_type_be(ordering->type->oid), format_type_be(other->type->oid)),
				errhint("Cast the values to one type where the states are made."));
	else if (ordering->collation != other->collation)
		ereport(ERROR, errcode(ERRCODE_COLLATION_MISMATCH),
				errmsg("cannot merge states that are ordered by collations \"%s\" and \"%s\"",
					   get_collation_name(ordering->collation),
					   get_collation_name(other->collation)),
				errhint("Give the values one collation where the states are made."));
}

static void
write_collation_name(Writer *out, Oid collation)
{
	HeapTuple tuple = SearchSysCache1(COLLOID, ObjectIdGetDatum(collation));
	Form_pg_collation form;
	const char *schema;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for collation %u", collation);
	form = (Form_pg_collation) GETSTRUCT(tuple);
	schema = get_namespace_name(form->collnamespace);
	put_text(out, schema, (int) strlen(schema));
	put_text(out, NameStr(form->collname), (int) strlen(NameStr(form->collname)));
	ReleaseSysCache(tuple);
}

void
ordering_write(Writer *out, const Ordering *ordering)
{
	if (out->local)
	{
		put_uint32(out, ordering->type->oid);
		put_uint32(out, ordering->collation);
		return;
	}
	if (ordering->type->code == 0)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("a state cannot hold values of type %s", format_type_be(ordering->type->oid)),
			errhint("Cast them to a number, a time or text."));

	put_byte(out, ordering->type->code);
	if (ordering->collation == DEFAULT_COLLATION_OID)
		put_byte(out, COLLATION_DEFAULT);
	else if (ordering->collation == C_COLLATION_OID)
		put_byte(out, COLLATION_C);
	else if (OidIsValid(ordering->collation))
	{
		put_byte(out, COLLATION_NAMED);
		write_collation_name(out, ordering->collation);
	}
}

static char *
read_name(Reader *in)
{
	char *name = get_cstring(in);

	if (strlen(name) >= NAMEDATALEN)
		state_invalid("A name is too long.");
	return name;
}

/* Not get_collation_oid(): whoever may read a state needs no privilege on that schema. */
static Oid
read_collation_name(Reader *in)
{
	const char *schema = read_name(in);
	const char *name = read_name(in);
	const int encodings[] = {GetDatabaseEncoding(), -1};

	for (int i = 0; i < lengthof(encodings); i++)
	{
		Oid collation = GetSysCacheOid3(COLLNAMEENCNSP, Anum_pg_collation_oid,
										CStringGetDatum(name), Int32GetDatum(encodings[i]),
										ObjectIdGetDatum(get_namespace_oid(schema, true)));

		if (OidIsValid(collation))
			return collation;
	}
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("aggregate state is ordered by collation %s, which does not exist",
				   quote_qualified_identifier(schema, name)),
			errhint("Create the collation under that name."));
}

static Oid
read_collation(Reader *in)
{
	switch (get_byte(in))
	{
		case COLLATION_DEFAULT:
			return DEFAULT_COLLATION_OID;
		case COLLATION_C:
			return C_COLLATION_OID;
		case COLLATION_NAMED:
			return read_collation_name(in);
		default:
			state_invalid("The collation is unknown.");
	}
}

Ordering
ordering_read(Reader *in)
{
	const ValueType *type;

	if (in->local)
	{
		type = value_type_of(get_uint32(in));
		return ordering_of(type, get_uint32(in));
	}
	type = value_type_by_code(get_byte(in));
	if (type == NULL)
		state_invalid("The type of the ordering value is unknown.");
	return ordering_of(type, type->collatable ? read_collation(in) : InvalidOid);
}
