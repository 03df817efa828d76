/*
 * kind.c
 *	  Finds the kinds of state.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "aggregate/kind.h"

#define KIND_ENTRY(code, kind) [code] = &(kind),
static const StateKind *const kinds[] = {STATE_KINDS(KIND_ENTRY)};

const StateKind *
kind_by_code(uint8 code)
{
	return code < lengthof(kinds) ? kinds[code] : NULL;
}

const StateKind *
kind_of_function(Oid function)
{
	char *name = get_func_name(function);
	char *role = name != NULL && name[0] == '_' ? strchr(name + 1, '_') : NULL;

	if (role == NULL)
		return NULL;
	*role = '\0';
	for (int code = 1; code < lengthof(kinds); code++)
		if (strcmp(kinds[code]->name, name + 1) == 0)
			return kinds[code];
	return NULL;
}

uint8
kind_code(const StateKind *kind)
{
	for (int code = 1; code < lengthof(kinds); code++)
		if (kinds[code] == kind)
			return code;
	elog(ERROR, "kind of state \"%s\" is not listed", kind->name);
}

bool
kind_allows_type(const StateKind *kind, Oid type)
{
	if (kind->types == NULL)
		return true;
	for (const Oid *allowed = kind->types; OidIsValid(*allowed); allowed++)
		if (*allowed == type)
			return true;
	return false;
}

void
kind_prepare_key(Inputs *inputs)
{
	inputs->key_type = key_type_of(inputs->argument_types[0], inputs->collation);
}

void
kind_check_size(const StateKind *kind, int64 nvalues, Size nbytes)
{
	if (likely(nvalues <= STATE_MAX_VALUES && nbytes <= STATE_MAX_BYTES))
		return;
	ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("state of %s is too large", kind->name),
			errdetail("A state holds at most %d values and %d MB.", STATE_MAX_VALUES,
					  STATE_MAX_MEGABYTES),
			kind->alternative != NULL
				? errhint("Use the sketch %s, whose size is bounded.", kind->alternative)
				: errhint("Use smaller groups or values."));
}
