/*
 * parse_ddl.c
 *    Parses CREATE, and the pieces of them that comments keep.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "dialect/parse/parser.h"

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
bool
ch_parse_column_body(ChParser *p, ChColumnDef *column)
{
	static const char *const initials[] = {"DEFAULT", "MATERIALIZED", "ALIAS", "EPHEMERAL", NULL};
	static const char *const options[] = {"COMMENT", "CODEC",  "TTL", "AFTER", "FIRST", "SETTINGS",
										  "REMOVE",	 "MODIFY", ",",	  ")",	   NULL};
	bool is_key = false;

	if (!ch_token_in(ch_peek(p, 0), initials) && !ch_token_in(ch_peek(p, 0), options))
		column->type = ch_parse_type(p);
	for (;;)
	{
		if (ch_at(p, "TTL"))
			ch_refuse(ch_here(p), "TTL on a column", "Give the table a TTL, or UPDATE old rows.");
		if (ch_token_in(ch_peek(p, 0), initials))
		{
			column->is_materialized = ch_at(p, "MATERIALIZED");
			column->is_alias = ch_at(p, "ALIAS");
			column->is_ephemeral = ch_token_is(ch_take(p), "EPHEMERAL");
			if (!column->is_ephemeral ||
				!(ch_peek(p, 0)->kind == TOKEN_END || ch_token_in(ch_peek(p, 0), options)))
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

/* A Nested column is an array for each of its elements. */
List *
ch_flatten_column(ChColumnDef *column)
{
	bool is_empty = column->initial && !column->is_materialized && !column->is_alias &&
					!column->is_ephemeral && strcmp(ch_spot_text(column->initial->spot), "[]") == 0;
	List *columns = NIL;

	if (!column->type || strcmp(column->type->text, "Nested") != 0 || !column->type->args)
		return list_make1(column);
	foreach_ptr (ChNode, element, column->type->args)
	{
		if (!element->alias || (column->initial && !is_empty))
			ch_error(element->spot, ERRCODE_SYNTAX_ERROR,
					 "elements of Nested need names, and take no default but []");
		columns = lappend(columns,
						  ch_copy(&(ChColumnDef){
							  element->spot, psprintf("%s.%s", column->name, element->alias),
							  ch_make_node(NODE_TYPE, "Array", list_make1(element), element->spot),
							  column->initial}));
	}
	return columns;
}

ChColumnDef *
ch_parse_column_name(ChParser *p)
{
	ChColumnDef *column = palloc0(sizeof(ChColumnDef));

	column->spot = ch_here(p);
	column->name = ch_expect_name(p);
	while (ch_accept(p, "."))
		column->name = psprintf("%s.%s", column->name, ch_expect_name(p));
	return column;
}

/* ChColumnDefs that have only names, and the parenthesis that closes them. */
List *
ch_parse_column_names(ChParser *p)
{
	List *columns = NIL;

	do
		columns = lappend(columns, ch_parse_column_name(p));
	while (ch_accept(p, ",") && !ch_at(p, ")"));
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
		statement->engine = ch_copy(&(ChEngine){ch_here(p)});
	return statement->engine;
}

/* ASSUME only informs ClickHouse's planner. */
ChNode *
ch_parse_constraint(ChParser *p)
{
	const char *name = ch_expect_name(p);
	bool is_assumed = ch_accept(p, "ASSUME");
	ChNode *check;

	if (!is_assumed)
		ch_expect(p, "CHECK");
	check = ch_parse_expr(p);
	check = is_assumed ? ch_make_node(NODE_BOOL, "true", NIL, check->spot)
					   : ch_make_call("identity", list_make1(check), check->spot);
	check->alias = name;
	return check;
}

static void
parse_columns(ChParser *p, ChStatement *statement)
{
	do
	{
		ChColumnDef *column;

		if (ch_token_is_name(ch_peek(p, 2)) && ch_accept(p, "CONSTRAINT"))
		{
			statement->constraints = lappend(statement->constraints, ch_parse_constraint(p));
			continue;
		}
		if (ch_at(p, "PROJECTION") && ch_token_is(ch_peek(p, 3), "SELECT"))
		{
			ch_skip_item(p);
			continue;
		}
		if (skip_index(p))
			continue;
		if (ch_accept(p, "PRIMARY KEY"))
		{
			engine_of(p, statement)->primary_key = ch_parse_expr(p);
			continue;
		}
		column = ch_parse_column_name(p);
		if (ch_parse_column_body(p, column))
		{
			ChEngine *engine = engine_of(p, statement);

			if (engine->primary_key)
				ch_refuse(column->spot, "a second PRIMARY KEY", "Write PRIMARY KEY (a, b).");
			engine->primary_key = ch_make_node(NODE_NAME, column->name, NIL, column->spot);
		}
		statement->columns = list_concat(statement->columns, ch_flatten_column(column));
		if (list_length(statement->columns) > CH_MAX_COLUMNS)
			ch_error(column->spot, ERRCODE_TOO_MANY_COLUMNS, "table has more than %d columns",
					 CH_MAX_COLUMNS);
	} while (ch_accept(p, ",") && !ch_at(p, ")"));
	ch_expect(p, ")");
}

/* NULL for a rule that only moves or compresses rows. */
static ChNode *
parse_ttl_rule(ChParser *p)
{
	ChNode *time = ch_parse_expr(p);

	if (ch_accept(p, "TO DISK") || ch_accept(p, "TO VOLUME"))
	{
		ch_expect_token(p, TOKEN_STRING, "a string");
		return NULL;
	}
	if (skip_option(p, "RECOMPRESS CODEC ("))
		return NULL;
	ch_accept(p, "DELETE");
	if (ch_accept(p, "WHERE"))
		time = ch_parse_expr_text(psprintf("if(%s, %s, NULL)", ch_spot_text(ch_parse_expr(p)->spot),
										   ch_spot_text(time->spot)));
	if (ch_at(p, "GROUP BY"))
		ch_refuse(ch_here(p), "TTL ... GROUP BY",
				  "Roll the rows up with a materialized view, and give this table a plain TTL.");
	return time;
}

/*
 * Several rules become the earliest of their times.  In ALTER, a comma may start another
 * command.
 */
ChNode *
ch_parse_ttl(ChParser *p)
{
	static const char *const commands[] = {"ADD",	"DROP",	  "MODIFY",	 "RENAME", "MATERIALIZE",
										   "RESET", "REMOVE", "COMMENT", NULL};
	List *texts = NIL;
	ChNode *last = NULL;

	do
	{
		ChNode *rule = parse_ttl_rule(p);

		if (rule)
			texts = lappend(texts, ch_spot_text((last = rule)->spot));
	} while (!ch_token_in(ch_peek(p, 1), commands) && ch_accept(p, ","));
	return list_length(texts) > 1 ? ch_parse_expr_text(psprintf("least(%s)", sql_join(texts, ", ")))
								  : last;
}

/* MergeTree(date, [sample,] key, granularity, ...) is from before there were clauses. */
static void
read_old_arguments(ChEngine *engine)
{
	for (int i = 2; i < Min(list_length(engine->args), 4); i++)
	{
		if (ch_arg(engine, i)->kind != NODE_INTEGER)
			continue;
		engine->partition_by =
			ch_parse_expr_text(psprintf("toYYYYMM(%s)", ch_spot_text(ch_arg(engine, 0)->spot)));
		engine->order_by = ch_arg(engine, i - 1);
		engine->args = list_copy_tail(engine->args, i + 1);
	}
}

static void
parse_engine_name(ChParser *p, ChEngine *engine)
{
	const char *written;

	ch_accept(p, "=");
	engine->spot = ch_here(p);
	engine->name = written = ch_expect_name(p);
	engine->args = ch_accept(p, "(") ? ch_parse_list(p, ")") : NIL;

	/* One server keeps one copy, so a replica's path and name say nothing here. */
	if (strncmp(engine->name, "Replicated", 10) == 0 && engine->name[10])
		engine->name += 10;
	else if (strncmp(engine->name, "Shared", 6) == 0 && engine->name[6])
		engine->name += 6;
	if (engine->name != written && list_length(engine->args) >= 2 &&
		ch_arg(engine, 0)->kind == NODE_STRING)
		engine->args = list_copy_tail(engine->args, 2);
	if (strstr(engine->name, "MergeTree"))
		read_old_arguments(engine);
	if (!ch_is_join(engine))
		return;
	if (list_length(engine->args) < 3)
		ch_error(engine->spot, ERRCODE_SYNTAX_ERROR,
				 "engine Join takes a strictness, a kind and keys");
	engine->order_by =
		ch_parse_expr_text(psprintf("(%s", ch_spot_text(ch_since(p, ch_arg(engine, 2)->spot))));
}

/* But for those of Join, a table's settings only tune its storage. */
static void
parse_table_settings(ChParser *p, ChEngine *engine)
{
	foreach_ptr (ChSetting, setting, ch_parse_settings(p))
	{
		bool is_on = ch_is_join(engine) && strchr("1tT", *setting->value);

		if (is_on && strcmp(setting->name, "join_any_take_last_row") == 0)
			engine->takes_last_row = true;
		if (is_on && strcmp(setting->name, "join_use_nulls") == 0)
			engine->uses_nulls = true;
	}
}

/* ENGINE and the clauses that go with it, in any order. */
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
			engine_of(p, statement)->order_by = ch_parse_directed(p);
		else if (ch_accept(p, "TTL"))
			engine_of(p, statement)->ttl = ch_parse_ttl(p);
		else if (ch_accept(p, "SETTINGS"))
			parse_table_settings(p, statement->engine);
		else if (ch_accept(p, "SAMPLE BY"))
			ch_parse_expr(p);
		else if (!skip_comment(p))
			return;
	}
}

ChRefresh *
ch_parse_refresh(ChParser *p)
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

/* Unless it says INVOKER, a view runs as its owner, who is the role that creates it. */
static void
parse_security(ChParser *p, ChStatement *statement)
{
	for (;;)
	{
		if (ch_accept(p, "DEFINER"))
		{
			ch_accept(p, "=");
			ch_take(p);
		}
		else if (statement->kind == STATEMENT_CREATE_VIEW && ch_accept(p, "SQL SECURITY INVOKER"))
			statement->runs_as_invoker = true;
		else if (!ch_accept(p, "SQL SECURITY DEFINER"))
			break;
	}
	if (ch_at(p, "SQL SECURITY"))
		ch_refuse(ch_here(p), psprintf("SQL SECURITY %s", ch_peek(p, 2)->text),
				  "A view runs with the rights of its owner.");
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
	static const char *const plain_engines[] = {"ATOMIC", "ORDINARY", "REPLICATED",
												"SHARED", "MEMORY",	  NULL};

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
	else if (!statement->columns && !statement->engine)
		ch_unexpected(p, "columns or AS");
}

static void
parse_view_query(ChParser *p, ChStatement *statement)
{
	parse_security(p, statement);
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
		statement->refresh = ch_parse_refresh(p);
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
		{"TEMPORARY TABLE", "PostgreSQL has its own CREATE TEMPORARY TABLE."},
		{"LIVE VIEW", "matview_ch.create_view() makes a view that is always current."},
		{"USER", "PostgreSQL has CREATE ROLE."},
		{"QUOTA", "PostgreSQL limits a role with ALTER ROLE."},
		{"SETTINGS PROFILE", "PostgreSQL has ALTER ROLE ... SET."},
		{"ROW POLICY", "PostgreSQL has CREATE POLICY."},
		{"ROLE", "PostgreSQL has its own CREATE ROLE."},
		{NULL},
	};

	statement->or_replace |= ch_accept(p, "OR REPLACE");
	if (ch_accept(p, "DATABASE"))
		parse_create_database(p, statement);
	else if (ch_accept(p, "TABLE"))
		parse_create_table(p, statement);
	else if (ch_accept(p, "MATERIALIZED VIEW"))
		parse_create_materialized_view(p, statement);
	else if (ch_accept(p, "DICTIONARY"))
	{
		parse_create_name(p, statement, STATEMENT_CREATE_DICTIONARY);
		ch_parse_dictionary(p, statement);
	}
	else if (ch_accept(p, "INDEX"))
	{
		statement->kind = STATEMENT_IGNORED;
		ch_skip_item(p);
	}
	else if (ch_accept(p, "FUNCTION"))
	{
		parse_create_name(p, statement, STATEMENT_CREATE_FUNCTION);
		ch_expect(p, "AS");
		statement->expr = ch_parse_expr(p);
	}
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
	ch_parse_column_body(p, column);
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
	if (ch_accept(p, "ALIASES ("))
		parse_columns(p, &storage);
	facts->aliases = storage.columns;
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
