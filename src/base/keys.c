/*
 * keys.c
 *    Hashing and comparing grouping keys in memory, as GROUP BY would.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/keys.h"

bool
key_equality_is_identity(Oid type, Oid collation)
{
	TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY);
	Oid input = entry->btree_opintype;
	Oid test;

	/* Its operator class says so, although trailing spaces do not count. */
	if (!OidIsValid(entry->btree_opf) || input == BPCHAROID ||
		(type_is_collatable(type) && !OidIsValid(collation)))
		return false;
	test = get_opfamily_proc(entry->btree_opf, input, input, BTEQUALIMAGE_PROC);
	return OidIsValid(test) &&
		   DatumGetBool(OidFunctionCall1Coll(test, collation, ObjectIdGetDatum(input)));
}

static FmgrInfo *
copy_function(FmgrInfo *function)
{
	FmgrInfo *copy = palloc(sizeof(FmgrInfo));

	fmgr_info_copy(copy, function, CurrentMemoryContext);
	return copy;
}

bool
key_column_init(KeyColumn *column, Oid type, Oid collation)
{
	TypeCacheEntry *entry =
		lookup_type_cache(type, TYPECACHE_EQ_OPR_FINFO | TYPECACHE_HASH_PROC_FINFO);

	*column = (KeyColumn){type, collation, entry->typlen, entry->typbyval};
	if (!OidIsValid(entry->eq_opr))
		return false;
	column->equal = copy_function(&entry->eq_opr_finfo);
	if (OidIsValid(entry->hash_proc))
		column->hash = copy_function(&entry->hash_proc_finfo);
	column->by_image = key_equality_is_identity(type, collation);

	/* A short value may or may not have been sign-extended. */
	if (column->by_image && column->by_value)
		column->bits = ~(Datum) 0 >> (BITS_PER_BYTE * (sizeof(Datum) - column->length));
	return true;
}

uint32
key_hash_any(const KeyColumn *column, Datum value)
{
	if (column->by_image)
		return datum_image_hash(value, column->by_value, column->length);
	if (column->hash == NULL)
		return 0;
	return DatumGetUInt32(FunctionCall1Coll(column->hash, column->collation, value));
}

bool
key_equal_any(const KeyColumn *column, Datum a, Datum b)
{
	if (column->by_image)
		return datum_image_eq(a, b, column->by_value, column->length);
	return DatumGetBool(FunctionCall2Coll(column->equal, column->collation, a, b));
}
