/*
 * parse_alter.c
 *    Parses the commands of ALTER TABLE.
 */
#include "postgres.h"

#include "dialect/parse/parser.h"

static void
parse_column(ChParser *p, ChStatement *statement)
{
	statement->is_optional = ch_accept(p, "IF EXISTS") || ch_accept(p, "IF NOT EXISTS");
	statement->columns = list_make1(ch_parse_column_name(p));
}

static void
parse_definition(ChParser *p, ChStatement *statement)
{
	ChColumnDef *column;

	parse_column(p, statement);
	ch_accept(p, "TYPE");
	column = linitial(statement->columns);
	ch_parse_column_body(p, column);
	if (ch_accept(p, "REMOVE DEFAULT") || ch_accept(p, "REMOVE MATERIALIZED"))
		column->removes_initial = true;
	else if (ch_accept(p, "MODIFY SETTING"))
		ch_parse_settings(p);
	else if (!ch_accept(p, "REMOVE CODEC"))
		ch_accept(p, "REMOVE COMMENT");
	if (ch_accept(p, "AFTER"))
		statement->word = ch_parse_column_name(p)->name;
	else if (ch_accept(p, "FIRST"))
		statement->word = "";
	if (statement->kind == STATEMENT_ADD_COLUMN)
		statement->columns = ch_flatten_column(column);
}

static void
parse_rename(ChParser *p, ChStatement *statement)
{
	parse_column(p, statement);
	ch_expect(p, "TO");
	statement->word = ch_parse_column_name(p)->name;
}

/* ALL leaves no expression. */
static void
parse_partition(ChParser *p, ChStatement *statement)
{
	statement->word = ch_accept(p, "ID") ? "ID" : NULL;
	if (!ch_accept(p, "ALL"))
		statement->expr = ch_parse_expr(p);
}

static void
parse_attach(ChParser *p, ChStatement *statement)
{
	parse_partition(p, statement);
	ch_expect(p, "FROM");
	statement->other = ch_parse_name(p);
}

static void
parse_replace(ChParser *p, ChStatement *statement)
{
	statement->or_replace = true;
	parse_attach(p, statement);
}

static void
parse_expression(ChParser *p, ChStatement *statement)
{
	statement->expr = ch_parse_expr(p);
}

void
ch_parse_update(ChParser *p, ChStatement *statement)
{
	do
	{
		ChColumnDef *column = ch_parse_column_name(p);

		ch_expect(p, "=");
		column->initial = ch_parse_expr(p);
		statement->columns = lappend(statement->columns, column);
	} while (ch_accept(p, ","));
	ch_expect(p, "WHERE");
	parse_expression(p, statement);
}

static void
parse_ttl(ChParser *p, ChStatement *statement)
{
	statement->expr = ch_parse_ttl(p);
}

static void
parse_constraint(ChParser *p, ChStatement *statement)
{
	statement->is_optional = ch_accept(p, "IF NOT EXISTS");
	statement->constraints = list_make1(ch_parse_constraint(p));
}

static void
parse_query(ChParser *p, ChStatement *statement)
{
	statement->query = ch_parse_query(p);
}

static void
parse_refresh(ChParser *p, ChStatement *statement)
{
	statement->refresh = ch_parse_refresh(p);
}

static void
skip_settings(ChParser *p, ChStatement *statement)
{
	ch_parse_settings(p);
}

static void
skip(ChParser *p, ChStatement *statement)
{
	ch_skip_item(p);
}

static const struct
{
	const char *phrase;
	ChStatementKind kind;
	void (*parse)(ChParser *p, ChStatement *statement);
} commands[] = {
	{"ADD COLUMN", STATEMENT_ADD_COLUMN, parse_definition},
	{"ALTER COLUMN", STATEMENT_MODIFY_COLUMN, parse_definition},
	{"MODIFY COLUMN", STATEMENT_MODIFY_COLUMN, parse_definition},
	{"RENAME COLUMN", STATEMENT_RENAME_COLUMN, parse_rename},
	{"DROP COLUMN", STATEMENT_DROP_COLUMN, parse_column},
	{"MATERIALIZE COLUMN", STATEMENT_MATERIALIZE_COLUMN, parse_column},
	{"CLEAR COLUMN", STATEMENT_CLEAR_COLUMN, parse_column},
	{"ADD CONSTRAINT", STATEMENT_ADD_CONSTRAINT, parse_constraint},
	{"DROP CONSTRAINT", STATEMENT_DROP_CONSTRAINT, parse_column},
	{"DELETE WHERE", STATEMENT_DELETE, parse_expression},
	{"UPDATE", STATEMENT_UPDATE, ch_parse_update},
	{"DROP PARTITION", STATEMENT_DROP_PARTITION, parse_partition},
	{"ATTACH PARTITION", STATEMENT_COPY_PARTITION, parse_attach},
	{"REPLACE PARTITION", STATEMENT_COPY_PARTITION, parse_replace},
	{"MODIFY TTL", STATEMENT_MODIFY_TTL, parse_ttl},
	{"REMOVE TTL", STATEMENT_MODIFY_TTL},
	{"MATERIALIZE TTL", STATEMENT_OPTIMIZE},
	{"MODIFY ORDER BY", STATEMENT_MODIFY_ORDER_BY, parse_expression},
	{"MODIFY QUERY", STATEMENT_MODIFY_QUERY, parse_query},
	{"MODIFY REFRESH", STATEMENT_MODIFY_REFRESH, parse_refresh},
	{"MODIFY SETTING", STATEMENT_IGNORED, skip_settings},
	{"RESET SETTING", STATEMENT_IGNORED, skip},
	{"COMMENT COLUMN", STATEMENT_IGNORED, skip},
	{"MODIFY COMMENT", STATEMENT_IGNORED, skip},
	{"MODIFY SAMPLE BY", STATEMENT_IGNORED, skip},
	{"REMOVE SAMPLE BY", STATEMENT_IGNORED, skip},
	{"ADD INDEX", STATEMENT_IGNORED, skip},
	{"DROP INDEX", STATEMENT_IGNORED, skip},
	{"CLEAR INDEX", STATEMENT_IGNORED, skip},
	{"MATERIALIZE INDEX", STATEMENT_IGNORED, skip},
	{"ADD STATISTICS", STATEMENT_IGNORED, skip},
	{"DROP STATISTICS", STATEMENT_IGNORED, skip},
	{"MATERIALIZE STATISTICS", STATEMENT_IGNORED, skip},
	{"APPLY DELETED MASK", STATEMENT_IGNORED},
	{"ADD PROJECTION", STATEMENT_IGNORED, skip},
	{"DROP PROJECTION", STATEMENT_IGNORED, skip},
	{"CLEAR PROJECTION", STATEMENT_IGNORED, skip},
	{"MATERIALIZE PROJECTION", STATEMENT_IGNORED, skip},
};

void
ch_parse_alter_command(ChParser *p, ChStatement *statement)
{
	for (int i = 0; i < lengthof(commands); i++)
	{
		if (!ch_accept(p, commands[i].phrase))
			continue;
		statement->kind = commands[i].kind;
		if (commands[i].parse)
			commands[i].parse(p, statement);
		return;
	}
	if (ch_peek(p, 0)->kind != TOKEN_WORD)
		ch_unexpected(p, "a command");
	ch_refuse(ch_here(p), psprintf("ALTER TABLE %s %s", ch_peek(p, 0)->text, ch_peek(p, 1)->text),
			  NULL);
}
