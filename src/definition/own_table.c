/*
 * own_table.c
 *    Opening the extension's tables, whose columns the library knows by position.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "utils/lsyscache.h"

#include "base/sql.h"
#include "definition/own_table.h"

/* Until the update has moved them, they are in the extension's main schema. */
Oid
own_relation(const char *name)
{
	Oid schema = get_namespace_oid(RUN_SCHEMA, true);
	bool is_updated = sql_extension_is_updated();

	return get_relname_relid(name,
							 is_updated ? schema : get_namespace_oid(EXTENSION_SCHEMA, false));
}

Relation
own_table_open(const char *name, int ncolumns, LOCKMODE mode)
{
	Oid relid = own_relation(name);
	Relation rel = OidIsValid(relid) ? try_table_open(relid, mode) : NULL;

	if (rel == NULL || RelationGetNumberOfAttributes(rel) != ncolumns)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" of extension \"%s\" does not match the loaded library", name,
					   EXTENSION_NAME),
				errhint("Run ALTER EXTENSION %s UPDATE.", EXTENSION_NAME));
	return rel;
}
