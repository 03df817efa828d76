/*
 * own_table.c
 *    Opening the extension's tables, whose columns the library knows by position.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "utils/lsyscache.h"

#include "base/sql.h"
#include "catalog/own_table.h"

Oid
own_relation(const char *name)
{
	return get_relname_relid(name, get_namespace_oid(EXTENSION_SCHEMA, false));
}

Relation
own_table_open(const char *name, int ncolumns, LOCKMODE mode)
{
	Oid relid = own_relation(name);
	Relation rel = OidIsValid(relid) ? try_table_open(relid, mode) : NULL;

	if (rel == NULL || RelationGetNumberOfAttributes(rel) != ncolumns)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s.%s\" does not match the loaded library", EXTENSION_SCHEMA, name),
				errhint("Run ALTER EXTENSION %s UPDATE.", EXTENSION_NAME));
	return rel;
}
