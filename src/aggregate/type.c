/*
 * type.c
 *	  The SQL types of states: one for each type of result.
 *
 * Finishing a state gives a datum of the type in its header.  That is the type
 * which the caller expects only because no state enters a SQL type unchecked.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "utils/syscache.h"

#include "aggregate/aggregation.h"
#include "aggregate/format.h"
#include "aggregate/type.h"
#include "base/compat.h"

static const char *
suffix(bool is_array)
{
	return is_array ? "_array_state" : "_state";
}

bool
state_type_lookup(Oid oid, StateType *found)
{
	HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(oid));
	Form_pg_type form;
	const char *name;
	const char *rest;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for type %u", oid);
	form = (Form_pg_type) GETSTRUCT(tuple);
	name = NameStr(form->typname);
	rest = strchr(name, '_');

	found->type = NULL;
	if (rest != NULL && form->typnamespace == get_namespace_oid("matview_ch", true))
	{
		found->is_array = strcmp(rest, suffix(true)) == 0;
		if (found->is_array || strcmp(rest, suffix(false)) == 0)
			found->type = value_type_by_name(name, (int) (rest - name));
	}
	ReleaseSysCache(tuple);
	return found->type != NULL;
}

void
state_type_check(const StateType *expected, const bytea *bytes)
{
	const char *data = VARDATA_ANY(bytes);
	Size length = VARSIZE_ANY_EXHDR(bytes);
	StateHeader header = format_header(data, length);

	aggregation_check_state(data, length);
	if (header.type != expected->type || header.kind->returns_array != expected->is_array)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("aggregate state is of type %s%s, not %s%s", header.type->name,
					   suffix(header.kind->returns_array), expected->type->name,
					   suffix(expected->is_array)));
}
