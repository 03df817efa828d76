/*
 * create_function.c
 *    CREATE FUNCTION and DROP FUNCTION.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "dialect/statement/translators.h"

static char *
remember(ChScript *script, const char *database, const char *name, ChNode *lambda)
{
	script->functions =
		lcons(ch_copy(&(ChUserFunction){database, name, lambda}), script->functions);
	return quote_qualified_identifier(database, name);
}

void
ch_create_function(ChScript *script, const ChStatement *statement)
{
	const char *name = statement->name->name;
	const ChUserFunction *old = ch_find_user_function(script, name);
	const char *sql;

	if (statement->expr->kind != NODE_LAMBDA)
		ch_error(statement->expr->spot, ERRCODE_INVALID_FUNCTION_DEFINITION,
				 "function must be a lambda");
	if (old && statement->is_optional)
		return;
	if ((old && !statement->or_replace) || ch_is_builtin(name))
		ch_error(statement->name->spot, ERRCODE_DUPLICATE_FUNCTION,
				 "function \"%s\" already exists", name);
	sql = remember(script, old ? old->database : ch_database_of(script, statement->name), name,
				   statement->expr);
	if (!old)
		ch_emit(script, "CREATE FUNCTION %s() RETURNS void LANGUAGE sql AS ''", sql);
	ch_emit(script, "COMMENT ON FUNCTION %s() IS %s", sql,
			ch_marked_literal(ch_spot_text(statement->expr->spot)));
}

void
ch_drop_function(ChScript *script, const ChStatement *statement)
{
	const ChUserFunction *old = ch_find_user_function(script, statement->name->name);

	if (old)
		ch_emit(script, "DROP FUNCTION %s()", remember(script, old->database, old->name, NULL));
	else if (!statement->is_optional)
		ch_error(statement->name->spot, ERRCODE_UNDEFINED_FUNCTION,
				 "function \"%s\" does not exist", statement->name->name);
}
