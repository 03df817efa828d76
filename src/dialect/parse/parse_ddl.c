/*
 * parse_ddl.c
 *    Parses CREATE and ALTER, and the pieces of them that comments keep.
 */
#include "postgres.h"

#include "dialect/parse/parser.h"
#include "lib/stringinfo.h"

void
ch_skip_cluster(ChParser *p)
{
	if (ch_accept(p, "ON CLUSTER") && ch_take(p)->kind == TOKEN_END)
		ch_unexpected(p, "a cluster");
}

static bool
skip_comment(ChParser *p)
{
	return ch_accept(p, "COMMENT") && ch_expect_token(p, TOKEN_STRING, "a string");
}

/* Storage options, such as CODEC(...), up to their closing parenthesis. */
static bool
skip_option(ChParser *p, const char *opening)
{
	if (!ch_accept(p, opening))
		return false;
	do
		ch_skip_item(p);
	while (ch_accept(p, ","));
	ch_expect(p, ")");
	return true;
}

/* What follows a column's name.  Returns whether it says PRIMARY KEY. */
static bool
parse_column_body(ChParser *p, ChColumnDef *column)
{
	static const char *const after_type[] = {"DEFAULT", "MATERIALIZED", "ALIAS", "EPHEMERAL", NULL};
	static const ChRefusal refused[] = {
		{"ALIAS", "Use MATERIALIZED, or put the expression in a view."},
		{"EPHEMERAL", "Insert into a Null table that feeds this one through a view."},
		{NULL},
	};
	bool is_key = false;

	if (!ch_token_in(ch_peek(p, 0), after_type))
		column->type = ch_parse_type(p);
	for (;;)
	{
		ch_check_refusals(p, refused);
		if (ch_at(p, "TTL"))
			ch_refuse(ch_here(p), "TTL on a column", "Give the table a TTL, or UPDATE old rows.");
		if (ch_at(p, "DEFAULT") || ch_at(p, "MATERIALIZED"))
		{
			column->is_materialized = ch_token_is(ch_take(p), "MATERIALIZED");
			column->initial = ch_parse_expr(p);
		}
		else if (ch_accept(p, "NULL"))
			column->is_nullable = true;
		else if (ch_accept(p, "PRIMARY KEY"))
			is_key = true;
		else if (!ch_accept(p, "NOT NULL") && !skip_comment(p) && !skip_option(p, "CODEC (") &&
				 !skip_option(p, "STATISTICS (") && !skip_option(p, "SETTINGS ("))
			return is_key;
	}
}

static ChColumnDef *
parse_column_name(ChParser *p)
{
	ChColumnDef *column = palloc0(sizeof(ChColumnDef));

	column->spot = ch_here(p);
	column->name = ch_expect_name(p);
	if (ch_at(p, "."))
		ch_refuse(column->spot, "a Nested column", "Use an Array column for each field.");
	return column;
}

/* ChColumnDefs that have only names, and the parenthesis that closes them. */
List *
ch_parse_column_names(ChParser *p)
{
	List *columns = NIL;

	do
		columns = lappend(columns, parse_column_name(p));
	while (ch_accept(p, ","));
	ch_expect(p, ")");
	return columns;
}

/* A column may be called index, but only an index has a TYPE. */
static bool
skip_index(ChParser *p)
{
	int start = p->next;
	bool has_type = false;

	if (!ch_at(p, "INDEX"))
		return false;
	ch_skip_item(p);
	for (int i = start + 3; i < p->next; i++)
		has_type |= ch_token_is(&p->tokens[i], "TYPE");
	if (!has_type)
		p->next = start;
	return has_type;
}

static ChEngine *
engine_of(ChParser *p, ChStatement *statement)
{
	if (!statement->engine)
	{
		statement->engine = palloc0(sizeof(ChEngine));
		statement->engine->spot = ch_here(p);
	}
	return statement->engine;
}

static void
parse_columns(ChParser *p, ChStatement *statement)
{
	do
	{
		ChColumnDef *column;

		if (ch_at(p, "CONSTRAINT") && ch_token_is_name(ch_peek(p, 2)))
			ch_refuse(ch_here(p), "CONSTRAINT", "Use ALTER TABLE ... ADD CHECK in PostgreSQL.");
		if (ch_at(p, "PROJECTION") && ch_token_is(ch_peek(p, 3), "SELECT"))
			ch_refuse(ch_here(p), "PROJECTION", "Use a materialized view or an index.");
		if (skip_index(p))
			continue;
		if (ch_accept(p, "PRIMARY KEY"))
		{
			engine_of(p, statement)->primary_key = ch_parse_expr(p);
			continue;
		}
		column = parse_column_name(p);
		if (parse_column_body(p, column))
		{
			ChEngine *engine = engine_of(p, statement);

			if (engine->primary_key)
				ch_refuse(column->spot, "a second PRIMARY KEY", "Write PRIMARY KEY (a, b).");
			engine->primary_key = ch_make_node(NODE_NAME, column->name, NIL, column->spot);
		}
		statement->columns = lappend(statement->columns, column);
		if (list_length(statement->columns) > CH_MAX_COLUMNS)
			ch_error(column->spot, ERRCODE_TOO_MANY_COLUMNS, "table has more than %d columns",
					 CH_MAX_COLUMNS);
	} while (ch_accept(p, ",") && !ch_at(p, ")"));
	ch_expect(p, ")");
}

static ChNode *
parse_ttl(ChParser *p)
{
	static const ChRefusal actions[] = {
		{"GROUP BY", "Roll the rows up with a materialized view, and give this table a plain TTL."},
		{"WHERE", "Put the condition in the expression, with if()."},
		{"TO DISK", "PostgreSQL moves whole partitions, with SET TABLESPACE."},
		{"TO VOLUME", "PostgreSQL moves whole partitions, with SET TABLESPACE."},
		{"RECOMPRESS", NULL},
		{NULL},
	};
	ChNode *ttl = ch_parse_expr(p);

	ch_accept(p, "DELETE");
	ch_check_refusals_within(p, "TTL ... ", actions, "");
	return ttl;
}

static void
parse_engine_name(ChParser *p, ChEngine *engine)
{
	ch_accept(p, "=");
	engine->spot = ch_here(p);
	engine->name = ch_expect_name(p);
	engine->args = ch_accept(p, "(") ? ch_parse_list(p, ")") : NIL;

	/* One server keeps one copy, so a replica's path and name say nothing here. */
	if (strncmp(engine->name, "Replicated", 10) == 0 && engine->name[10])
		engine->name += 10;
	else if (strncmp(engine->name, "Shared", 6) == 0 && engine->name[6])
		engine->name += 6;
	else
		return;
	if (list_length(engine->args) >= 2 && ((ChNode *) linitial(engine->args))->kind == NODE_STRING)
		engine->args = list_copy_tail(engine->args, 2);
}

/* ENGINE and the clauses that go with it, in any order.  A table's SETTINGS only tune storage. */
static void
parse_storage(ChParser *p, ChStatement *statement)
{
	for (;;)
	{
		if (ch_accept(p, "ENGINE"))
			parse_engine_name(p, engine_of(p, statement));
		else if (ch_accept(p, "PARTITION BY"))
			engine_of(p, statement)->partition_by = ch_parse_expr(p);
		else if (ch_accept(p, "PRIMARY KEY"))
			engine_of(p, statement)->primary_key = ch_parse_expr(p);
		else if (ch_accept(p, "ORDER BY"))
			engine_of(p, statement)->order_by = ch_parse_expr(p);
		else if (ch_accept(p, "TTL"))
		{
			engine_of(p, statement)->ttl = parse_ttl(p);
			if (ch_at(p, ","))
				ch_refuse(ch_here(p), "a second TTL rule", "Combine the times with least().");
		}
		else if (ch_accept(p, "SETTINGS"))
			ch_parse_settings(p);
		else if (ch_at(p, "SAMPLE BY"))
			ch_refuse(ch_here(p), "SAMPLE BY", "Leave it out; PostgreSQL has TABLESAMPLE.");
		else if (!skip_comment(p))
			return;
	}
}

static ChRefresh *
parse_refresh(ChParser *p)
{
	static const char *const after_schedule[] = {"DEPENDS", "SETTINGS", "APPEND",  "TO",  "(",
												 "ENGINE",	"EMPTY",	"DEFINER", "SQL", "AS",
												 "ORDER",	"POPULATE", "COMMENT", NULL};
	ChRefresh *refresh = palloc0(sizeof(ChRefresh));
	StringInfoData schedule;

	refresh->spot = ch_here(p);
	initStringInfo(&schedule);
	for (; ch_peek(p, 0)->kind != TOKEN_END && !ch_token_in(ch_peek(p, 0), after_schedule);
		 ch_take(p))
		appendStringInfo(&schedule, "%s%s", schedule.len ? " " : "", ch_spot_text(ch_here(p)));
	refresh->schedule = schedule.data;

	if (ch_accept(p, "DEPENDS ON"))
	{
		do
			refresh->depends_on = lappend(refresh->depends_on, ch_parse_name(p));
		while (ch_accept(p, ","));
	}
	if (schedule.len == 0 && !refresh->depends_on)
		ch_unexpected(p, "EVERY, AFTER or DEPENDS ON");
	if (ch_accept(p, "SETTINGS"))
		refresh->settings = ch_parse_settings(p);
	if (ch_accept(p, "APPEND"))
		refresh->append = ch_accept(p, "INCREMENTAL") ? "APPEND INCREMENTAL" : "APPEND";
	return refresh;
}

/* A view runs as its owner, who is the role that creates it. */
static void
skip_security(ChParser *p)
{
	static const ChRefusal refused[] = {
		{"SQL SECURITY NONE", "A view runs with the rights of its owner."},
		{NULL},
	};

	while (ch_at(p, "DEFINER") || ch_at(p, "SQL SECURITY"))
	{
		ch_check_refusals(p, refused);
		if (ch_accept(p, "DEFINER"))
		{
			ch_accept(p, "=");
			ch_take(p);
		}
		else if (!ch_accept(p, "SQL SECURITY DEFINER"))
			ch_refuse(
				ch_here(p), "SQL SECURITY INVOKER",
				"Leave it out, then use ALTER VIEW ... SET (security_invoker) in PostgreSQL.");
	}
}

static void
parse_create_name(ChParser *p, ChStatement *statement, ChStatementKind kind)
{
	statement->kind = kind;
	statement->is_optional = ch_accept(p, "IF NOT EXISTS");
	statement->name = ch_parse_name(p);
	if (ch_accept(p, "UUID"))
		ch_expect_token(p, TOKEN_STRING, "a string");
	ch_skip_cluster(p);
}

static void
parse_create_database(ChParser *p, ChStatement *statement)
{
	static const char *const plain_engines[] = {"ATOMIC", "ORDINARY", "REPLICATED", "SHARED", NULL};

	parse_create_name(p, statement, STATEMENT_CREATE_DATABASE);
	if (ch_accept(p, "ENGINE"))
	{
		ch_accept(p, "=");
		if (!ch_token_in(ch_peek(p, 0), plain_engines))
			ch_refuse(ch_here(p), psprintf("database engine \"%s\"", ch_peek(p, 0)->text),
					  "PostgreSQL reads other databases through foreign data wrappers.");
		ch_take(p);
		skip_option(p, "(");
	}
	skip_comment(p);
}

static void
parse_create_table(ChParser *p, ChStatement *statement)
{
	parse_create_name(p, statement, STATEMENT_CREATE_TABLE);
	if (ch_accept(p, "("))
		parse_columns(p, statement);
	parse_storage(p, statement);
	statement->is_empty = ch_accept(p, "EMPTY");
	if (ch_accept(p, "AS"))
	{
		if (ch_at_query(p))
			statement->query = ch_parse_query(p);
		else
			statement->other = ch_parse_name(p);
		if (statement->other && ch_at(p, "("))
			ch_refuse(statement->other->spot,
					  psprintf("table function \"%s\"", statement->other->name), NULL);
		parse_storage(p, statement);
	}
	else if (!statement->columns)
		ch_unexpected(p, "columns or AS");
}

static void
parse_view_query(ChParser *p, ChStatement *statement)
{
	skip_security(p);
	skip_comment(p);
	ch_expect(p, "AS");
	statement->query = ch_parse_query(p);
	skip_comment(p);
}

static void
parse_create_materialized_view(ChParser *p, ChStatement *statement)
{
	parse_create_name(p, statement, STATEMENT_CREATE_MATERIALIZED_VIEW);
	if (ch_accept(p, "REFRESH"))
		statement->refresh = parse_refresh(p);
	if (ch_accept(p, "TO INNER UUID"))
		ch_expect_token(p, TOKEN_STRING, "a string");
	else if (ch_accept(p, "TO"))
		statement->other = ch_parse_name(p);
	if (ch_accept(p, "("))
		parse_columns(p, statement);
	parse_storage(p, statement);
	statement->populate = ch_accept(p, "POPULATE");
	statement->is_empty = !statement->populate && ch_accept(p, "EMPTY");
	parse_view_query(p, statement);
}

void
ch_parse_create(ChParser *p, ChStatement *statement)
{
	static const ChRefusal refused[] = {
		{"DICTIONARY", "Join a table in its place."},
		{"FUNCTION", "PostgreSQL has its own CREATE FUNCTION."},
		{"TEMPORARY TABLE", "PostgreSQL has its own CREATE TEMPORARY TABLE."},
		{"LIVE VIEW", "matview_ch.create_view() makes a view that is always current."},
		{"USER", "PostgreSQL has CREATE ROLE."},
		{"ROLE", "PostgreSQL has its own CREATE ROLE."},
		{"INDEX", "PostgreSQL has its own CREATE INDEX."},
		{NULL},
	};

	statement->or_replace = ch_accept(p, "OR REPLACE");
	if (ch_accept(p, "DATABASE"))
		parse_create_database(p, statement);
	else if (ch_accept(p, "TABLE"))
		parse_create_table(p, statement);
	else if (ch_accept(p, "MATERIALIZED VIEW"))
		parse_create_materialized_view(p, statement);
	else if (ch_accept(p, "VIEW"))
	{
		parse_create_name(p, statement, STATEMENT_CREATE_VIEW);
		if (ch_accept(p, "("))
			parse_columns(p, statement);
		parse_view_query(p, statement);
	}
	else
	{
		ch_check_refusals_within(p, "CREATE ", refused, "");
		ch_unexpected(p, "DATABASE, TABLE, VIEW or MATERIALIZED VIEW");
	}
}

static void
parse_add_column(ChParser *p, ChStatement *statement)
{
	statement->is_optional = ch_accept(p, "IF NOT EXISTS");
	statement->columns = list_make1(parse_column_name(p));
	parse_column_body(p, linitial(statement->columns));
	if (ch_accept(p, "AFTER"))
		statement->word = ch_expect_name(p);
	else if (ch_accept(p, "FIRST"))
		statement->word = "";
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
parse_other_command(ChParser *p)
{
	static const char *const ignored[] = {"ADD INDEX",		"DROP INDEX",	  "MATERIALIZE INDEX",
										  "COMMENT COLUMN", "MODIFY COMMENT", "RESET SETTING"};
	static const ChRefusal refused[] = {
		{"UPDATE", "PostgreSQL has its own UPDATE."},
		{"DELETE", "Use DELETE FROM."},
		{"MODIFY COLUMN", "PostgreSQL has ALTER TABLE ... ALTER COLUMN."},
		{"RENAME COLUMN", "PostgreSQL has its own ALTER TABLE ... RENAME COLUMN."},
		{"MATERIALIZE TTL", "Use OPTIMIZE TABLE."},
		{NULL},
	};

	if (ch_accept(p, "MODIFY SETTING"))
	{
		ch_parse_settings(p);
		return;
	}
	for (int i = 0; i < lengthof(ignored); i++)
	{
		if (ch_accept(p, ignored[i]))
		{
			ch_skip_item(p);
			return;
		}
	}
	ch_check_refusals_within(p, "ALTER TABLE ... ", refused, "");
	if (ch_peek(p, 0)->kind != TOKEN_WORD)
		ch_unexpected(p, "a command");
	ch_refuse(ch_here(p), psprintf("ALTER TABLE %s %s", ch_peek(p, 0)->text, ch_peek(p, 1)->text),
			  NULL);
}

void
ch_parse_alter_command(ChParser *p, ChStatement *statement)
{
	if (ch_accept(p, "ADD COLUMN"))
	{
		statement->kind = STATEMENT_ADD_COLUMN;
		parse_add_column(p, statement);
	}
	else if (ch_accept(p, "DROP COLUMN"))
	{
		statement->kind = STATEMENT_DROP_COLUMN;
		statement->is_optional = ch_accept(p, "IF EXISTS");
		statement->columns = list_make1(parse_column_name(p));
	}
	else if (ch_accept(p, "DROP PARTITION"))
	{
		statement->kind = STATEMENT_DROP_PARTITION;
		parse_partition(p, statement);
	}
	else if ((statement->or_replace = ch_accept(p, "REPLACE PARTITION")) ||
			 ch_accept(p, "ATTACH PARTITION"))
	{
		statement->kind = STATEMENT_COPY_PARTITION;
		parse_partition(p, statement);
		ch_expect(p, "FROM");
		statement->other = ch_parse_name(p);
	}
	else if (ch_accept(p, "MODIFY TTL"))
	{
		statement->kind = STATEMENT_MODIFY_TTL;
		statement->expr = parse_ttl(p);
	}
	else if (ch_accept(p, "REMOVE TTL"))
		statement->kind = STATEMENT_MODIFY_TTL;
	else if (ch_accept(p, "MODIFY ORDER BY"))
	{
		statement->kind = STATEMENT_MODIFY_ORDER_BY;
		statement->expr = ch_parse_expr(p);
	}
	else if (ch_accept(p, "MODIFY QUERY"))
	{
		statement->kind = STATEMENT_MODIFY_QUERY;
		statement->query = ch_parse_query(p);
	}
	else if (ch_accept(p, "MODIFY REFRESH"))
	{
		statement->kind = STATEMENT_MODIFY_REFRESH;
		statement->refresh = parse_refresh(p);
	}
	else
	{
		statement->kind = STATEMENT_IGNORED;
		parse_other_command(p);
	}
}

static ChParser *
start_text(const char *text)
{
	ChParser *p = palloc(sizeof(ChParser));
	int offset = 0;

	ch_parser_start(p, text, &offset);
	return p;
}

ChNode *
ch_parse_expr_text(const char *text)
{
	ChParser *p = start_text(text);
	ChNode *expr = ch_parse_expr(p);

	ch_expect_end(p);
	return expr;
}

ChNode *
ch_parse_type_text(const char *text)
{
	ChParser *p = start_text(text);
	ChNode *type = ch_parse_type(p);

	ch_expect_end(p);
	return type;
}

static void
report_string(void *string)
{
	errcontext("the type named at %s", ch_spot_place(((ChNode *) string)->spot));
}

/* As in CAST(x, 'UInt8').  A syntax error has its place within the string. */
ChNode *
ch_parse_quoted_type(const ChNode *string)
{
	ErrorContextCallback context = {error_context_stack, report_string, (ChNode *) string};
	ChNode *type;

	error_context_stack = &context;
	type = ch_parse_type_text(string->text);
	error_context_stack = context.previous;
	type->spot = string->spot;
	return type;
}

ChColumnDef *
ch_parse_column_text(const char *text)
{
	ChParser *p = start_text(text);
	ChColumnDef *column = palloc0(sizeof(ChColumnDef));

	column->spot = ch_here(p);
	parse_column_body(p, column);
	ch_expect_end(p);
	return column;
}

ChStatement *
ch_parse_query_text(const char *text)
{
	ChParser *p = start_text(text);
	ChStatement *statement = palloc0(sizeof(ChStatement));

	statement->query = ch_parse_query(p);
	statement->spot = statement->query->spot;
	statement->tables = p->tables;
	statement->has_star = p->has_star;
	statement->has_final = p->has_final;
	ch_expect_end(p);
	return statement;
}

ChFacts *
ch_parse_facts_text(const char *text)
{
	ChParser *p = start_text(text);
	ChFacts *facts = palloc0(sizeof(ChFacts));
	ChStatement storage = {0};

	facts->is_detached = ch_accept(p, "DETACHED");
	if (ch_peek(p, 0)->kind == TOKEN_STRING)
		facts->detached_sql = ch_take(p)->text;
	if (ch_accept(p, "COLUMNS ("))
		facts->column_order = ch_parse_column_names(p);
	if (ch_accept(p, "TO"))
		facts->awaited = ch_parse_name(p);
	if (ch_accept(p, "SETTINGS"))
		facts->settings = ch_parse_settings(p);
	parse_storage(p, &storage);
	facts->engine = storage.engine;
	if (ch_accept(p, "AS"))
		facts->query = text + ch_here(p).start;
	else
		ch_expect_end(p);
	return facts;
}
