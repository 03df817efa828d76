/*
 * enum.c
 *    The PostgreSQL types of Enum columns.
 *
 * ClickHouse's enums have no names.  Here each is named for its labels, so that
 * the columns of a schema that have the same enum have the same type.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "mb/pg_wchar.h"
#include "port/pg_crc32c.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "dialect/statement/translators.h"

#define LABEL_BYTES_IN_NAME 30

static char *
enum_name(const ChType *type)
{
	const char *first = ((ChLabel *) linitial(type->labels))->name;
	ChType bare = {CH_ENUM, type->bits, .labels = type->labels};
	char *text = ch_type_text(&bare);
	pg_crc32c crc;

	INIT_CRC32C(crc);
	COMP_CRC32C(crc, text, strlen(text));
	FIN_CRC32C(crc);
	return psprintf("enum_%.*s_%08x", pg_mbcliplen(first, strlen(first), LABEL_BYTES_IN_NAME),
					first, crc);
}

static void
emit_tolerating(ChScript *script, const char *statement, const char *conditions)
{
	ch_emit(script, "DO %s",
			ch_dollar_quote(
				psprintf("BEGIN %s;\nEXCEPTION WHEN %s THEN NULL; END", statement, conditions)));
}

/* Returns the type as a column of that database has it. */
const ChType *
ch_create_enum(ChScript *script, const char *database, const ChType *type, ChSpot spot)
{
	ChType *stored = ch_copy(type);
	Oid existing;

	if (type->kind == CH_ARRAY && type->element->kind == CH_ENUM)
		stored->element = ch_create_enum(script, database, type->element, spot);
	if (type->kind != CH_ENUM)
		return stored;

	foreach_ptr (ChLabel, label, type->labels)
		ch_check_name(label->name, spot);
	existing = GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(enum_name(type)),
							   ObjectIdGetDatum(get_namespace_oid(database, true)));
	stored->sql_name = quote_qualified_identifier(database, enum_name(type));
	if (OidIsValid(existing) &&
		strcmp(ch_labels_sql(ch_type_from_oid(existing, -1)), ch_labels_sql(type)) != 0)
		ch_report(spot, ERRCODE_DUPLICATE_OBJECT, "Rename that type.",
				  "type %s already exists, with other labels", stored->sql_name);
	emit_tolerating(script,
					psprintf("CREATE TYPE %s AS ENUM (%s)", stored->sql_name, ch_labels_sql(type)),
					"duplicate_object");
	return stored;
}

/* Drops the types that were made for these columns, unless others have them too. */
void
ch_drop_enums(ChScript *script, const char *database, List *columns)
{
	foreach_ptr (ChColumn, column, columns)
	{
		const ChType *type = column->type;

		if (type->kind == CH_ARRAY)
			type = type->element;
		if (type->kind == CH_ENUM && type->sql_name &&
			strcmp(type->sql_name, quote_qualified_identifier(database, enum_name(type))) == 0)
			emit_tolerating(
				script, psprintf("DROP TYPE %s", type->sql_name),
				"dependent_objects_still_exist OR undefined_object OR insufficient_privilege");
	}
}
