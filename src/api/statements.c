/*
 * statements.c
 *    PostgreSQL's own statements on materialized views, for ours.
 *
 * To PostgreSQL, ours are plain views.  So a statement on one is either done here,
 * by the code of the SQL functions, or passed on as the statement that fits a view.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/createas.h"
#include "common/keywords.h"
#include "parser/analyze.h"
#include "parser/scanner.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"

#include "api/statements.h"
#include "base/foreach.h"
#include "command/command.h"
#include "command/readers.h"
#include "ddl/retype.h"
#include "command/set_engine.h"
#include "definition/dependents.h"
#include "definition/history.h"
#include "definition/restore.h"
#include "dialect/statement/spelling.h"
#include "view/index.h"
#include "worker/control.h"

static ProcessUtility_hook_type next_utility_hook;

/* The arguments of ProcessUtility(), with a statement that may be changed. */
typedef struct Call
{
	PlannedStmt *plan;
	const char *text;
	ProcessUtilityContext context;
	ParamListInfo params;
	QueryEnvironment *environment;
	DestReceiver *dest;
	QueryCompletion *completion;
} Call;

static void
pass_on(const Call *call, bool read_only_tree)
{
	(next_utility_hook ? next_utility_hook : standard_ProcessUtility)(
		call->plan, call->text, read_only_tree, call->context, call->params, call->environment,
		call->dest, call->completion);
}

/* NULL also for one that we are at work on ourselves. */
static Definition *
our_view(const RangeVar *name)
{
	Oid relid = name ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;
	Definition *def = get_rel_relkind(relid) == RELKIND_VIEW ? definition_peek(relid) : NULL;

	return def != NULL && def->relid == relid && !definition_is_entered(def) ? def : NULL;
}

static void
call_it_view(ObjectType *type, const RangeVar *name)
{
	if (*type == OBJECT_MATVIEW && our_view(name) != NULL)
		*type = OBJECT_VIEW;
}

static void
refuse_clause(bool is_present, const char *clause)
{
	if (is_present)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a view of matview_ch does not take %s", clause), errhint("Leave it out."));
}

static void
refuse_other_options(List *options)
{
	if (options != NIL)
		refuse_clause(true,
					  psprintf("the parameter \"%s\"", linitial_node(DefElem, options)->defname));
}

/* Under the search_path that it will be parsed with.  `query` may be raw. */
static char *
query_text(const Call *call, Node *query, List *names)
{
	OwnerContext context;
	char *text;

	owner_enter(&context, GetUserId(), owner_current_settings());
	if (!IsA(query, Query))
		query = (Node *) parse_analyze_fixedparams(
			&(RawStmt){T_RawStmt, query, call->plan->stmt_location, call->plan->stmt_len},
			call->text, NULL, 0, NULL);
	refuse_clause(((Query *) query)->commandType != CMD_SELECT, "INTO");
	if (list_length(names) > ExecCleanTargetListLength(((Query *) query)->targetList))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("too many column names were specified"));
	text = view_faithful_text(view_name_columns((Query *) query, names));
	owner_leave(&context);
	return text;
}

/* The parse tree does not tell these words from their absence. */
static bool
says_with_data(const Call *call)
{
	const char *start = call->text + Max(call->plan->stmt_location, 0);
	char *text = call->plan->stmt_len > 0 ? pnstrdup(start, call->plan->stmt_len) : pstrdup(start);
	core_yy_extra_type extra;
	core_yyscan_t scanner = scanner_init(text, &extra, &ScanKeywords, ScanKeywordTokens);
	const char *words[2] = {"", ""};
	core_YYSTYPE value;
	YYLTYPE location;
	int token;

	extra.escape_string_warning = false;
	while ((token = core_yylex(&value, &location, scanner)) != 0 && token != ';')
	{
		words[0] = words[1];
		words[1] = text + location;
	}
	scanner_finish(scanner);
	return pg_strncasecmp(words[0], "with", 4) == 0 && !isalnum((unsigned char) words[0][4]) &&
		   pg_strncasecmp(words[1], "data", 4) == 0;
}

/* A live view that follows deletions cannot leave rows out, so there it only means not to wait. */
static void
follow_with_data(const Call *call, bool skips, ViewRequest *request)
{
	bool is_live = !view_option_is_set(request->refresh) && !OidIsValid(request->target);

	if (skips && is_live && history_parse_policy(request->on_change) != ON_CHANGE_IGNORE)
		request->wait_given = true;
	else if (!request->populate_given && (skips || says_with_data(call)))
	{
		request->populate_given = true;
		request->populate = !skips;
	}
}

static bool
create_materialized_view(const Call *call, CreateTableAsStmt *statement)
{
	IntoClause *into = statement->into;
	Wish wish = {0};

	if (statement->objtype != OBJECT_MATVIEW || !wish_take_options(&wish, &into->options, false))
		return false;
	refuse_other_options(into->options);
	refuse_clause(into->accessMethod != NULL, "USING");
	refuse_clause(into->tableSpaceName != NULL, "TABLESPACE");
	PreventCommandIfReadOnly("CREATE MATERIALIZED VIEW");
	if (statement->if_not_exists && CreateTableAsRelExists(statement))
		return true;

	follow_with_data(call, into->skipData, &wish.request);
	wish.request.query = query_text(call, (Node *) into->viewQuery, into->colNames);
	ch_follow_new_query(view_create(into->rel, &wish.request, wish.or_replace));

	/* SPI expects a count of rows from this statement. */
	if (call->context != PROCESS_UTILITY_TOPLEVEL && call->completion != NULL)
		SetQueryCompletion(call->completion, CMDTAG_SELECT, 0);
	return true;
}

/* With an option that names a kind it is create_view(); on its own, a change of query. */
static bool
create_view(const Call *call, ViewStmt *statement)
{
	Definition *def =
		statement->replace && !restore_in_session() ? our_view(statement->view) : NULL;
	Wish wish = {0};
	ViewRequest *request = &wish.request;

	/* One that is further along the search_path is not the one that would be replaced. */
	if (def != NULL && def->namespace != RangeVarGetCreationNamespace(statement->view))
		def = NULL;
	if (!wish_take_options(&wish, &statement->options, false) && def == NULL)
		return false;
	refuse_other_options(statement->options);
	refuse_clause(statement->withCheckOption != NO_CHECK_OPTION, "CHECK OPTION");
	PreventCommandIfReadOnly("CREATE VIEW");

	request->query = query_text(call, statement->query, statement->aliases);
	if (def == NULL || wish.live || view_option_is_set(request->refresh) ||
		OidIsValid(request->target))
	{
		ch_follow_new_query(
			view_create(statement->view, request, statement->replace || wish.or_replace));
		return true;
	}
	request->replacing = true;
	ch_follow_new_query(def->relid);
	view_alter(def->relid, request);
	return true;
}

/* Our options are acted on first.  Whatever else the statement says is left in it. */
static bool
alter(AlterTableStmt *statement)
{
	Wish wish = {0};
	bool has_ours = false;
	Oid relid = InvalidOid;
	ListCell *cell;

	foreach (cell, statement->cmds)
	{
		AlterTableCmd *command = lfirst(cell);

		if ((command->subtype != AT_SetRelOptions && command->subtype != AT_ResetRelOptions) ||
			!wish_take_options(&wish, (List **) &command->def,
							   command->subtype == AT_ResetRelOptions))
			continue;
		has_ours = true;
		if (command->def == NULL)
			statement->cmds = foreach_delete_current(statement->cmds, cell);
	}
	if (has_ours)
		relid = RangeVarGetRelid(statement->relation, NoLock, statement->missing_ok);
	if (OidIsValid(relid))
	{
		PreventCommandIfReadOnly("ALTER MATERIALIZED VIEW");
		view_change(relid, &wish.request, wish.live);
	}
	call_it_view(&statement->objtype, statement->relation);
	return OidIsValid(relid) && statement->cmds == NIL;
}

/* A view that follows each write has nothing to catch up with but its fill and its merges. */
static bool
refresh(RefreshMatViewStmt *statement)
{
	Definition *def = our_view(statement->relation);

	if (def == NULL)
		return false;
	refuse_clause(statement->skipData, "REFRESH ... WITH NO DATA");
	PreventCommandIfReadOnly("REFRESH MATERIALIZED VIEW");
	if (def->kind == KIND_REFRESHABLE)
		control_refresh_now(def->relid, NULL);
	else
		engine_optimize(def->relid);
	return true;
}

static void
redirect_index(IndexStmt *statement)
{
	Definition *def = our_view(statement->relation);

	/* A stronger lock would make its merges, and any alter_view(), wait for a concurrent build. */
	if (def != NULL)
		index_redirect(view_prepare_index(def->relid, statement, AccessShareLock), statement);
}

static bool
reads_any(List *names, List *others)
{
	foreach_ptr (List, name, names)
		foreach_ptr (List, other, others)
			if (list_member_oid(dependents_by_rule(RangeVarGetRelid(makeRangeVarFromNameList(other),
																	NoLock, true)),
								RangeVarGetRelid(makeRangeVarFromNameList(name), NoLock, true)))
				return true;
	return false;
}

/* A list of both sorts takes two statements, of which the second is left in the call. */
static void
drop(const Call *call, DropStmt *statement)
{
	DropStmt second = *statement;
	List *ours = NIL;
	List *cores = NIL;
	bool cores_first;
	ListCell *cell;

	foreach (cell, statement->removeType == OBJECT_MATVIEW ? statement->objects : NIL)
		if (our_view(makeRangeVarFromNameList(lfirst(cell))) != NULL)
			ours = lappend(ours, lfirst(cell));
		else
			cores = lappend(cores, lfirst(cell));
	if (ours == NIL)
		return;
	cores_first = cores != NIL && reads_any(cores, ours);
	statement->objects = cores_first ? cores : ours;
	statement->removeType = cores_first ? OBJECT_MATVIEW : OBJECT_VIEW;
	if (cores == NIL)
		return;

	pass_on(call, true);
	CommandCounterIncrement();
	second.objects = cores_first ? ours : cores;
	second.removeType = cores_first ? OBJECT_VIEW : OBJECT_MATVIEW;
	*statement = second;
}

static bool
retype_shards(const Call *call)
{
	List *readers = retype_detach_sharded((AlterTableStmt *) call->plan->utilityStmt);

	if (readers == NIL)
		return false;
	pass_on(call, false);
	CommandCounterIncrement();
	readers_renew(readers, (ViewRequest){.follows_types = true});
	return true;
}

/* Returns whether nothing is left to do. */
static bool
intercept(const Call *call)
{
	Node *statement = call->plan->utilityStmt;

	switch (nodeTag(statement))
	{
		case T_CreateTableAsStmt:
			return create_materialized_view(call, (CreateTableAsStmt *) statement);
		case T_ViewStmt:
			return create_view(call, (ViewStmt *) statement);
		case T_AlterTableStmt:
			return alter((AlterTableStmt *) statement) || retype_shards(call);
		case T_RefreshMatViewStmt:
			return refresh((RefreshMatViewStmt *) statement);
		case T_IndexStmt:
			redirect_index((IndexStmt *) statement);
			break;
		case T_DropStmt:
			drop(call, (DropStmt *) statement);
			break;
		case T_RenameStmt:
			call_it_view(&((RenameStmt *) statement)->renameType,
						 ((RenameStmt *) statement)->relation);
			call_it_view(&((RenameStmt *) statement)->relationType,
						 ((RenameStmt *) statement)->relation);
			break;
		case T_AlterObjectSchemaStmt:
			call_it_view(&((AlterObjectSchemaStmt *) statement)->objectType,
						 ((AlterObjectSchemaStmt *) statement)->relation);
			break;
		case T_CommentStmt:
			if (((CommentStmt *) statement)->objtype == OBJECT_MATVIEW)
				call_it_view(
					&((CommentStmt *) statement)->objtype,
					makeRangeVarFromNameList((List *) ((CommentStmt *) statement)->object));
			break;
		default:
			pg_unreachable();
	}
	return false;
}

static bool
may_concern_us(Node *statement)
{
	return IsA(statement, CreateTableAsStmt) || IsA(statement, ViewStmt) ||
		   IsA(statement, AlterTableStmt) || IsA(statement, RefreshMatViewStmt) ||
		   IsA(statement, IndexStmt) || IsA(statement, DropStmt) || IsA(statement, RenameStmt) ||
		   IsA(statement, AlterObjectSchemaStmt) || IsA(statement, CommentStmt);
}

static void
process_utility(PlannedStmt *plan, const char *text, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
				DestReceiver *dest, QueryCompletion *completion)
{
	Call call = {plan, text, context, params, environment, dest, completion};

	if (!may_concern_us(plan->utilityStmt))
	{
		pass_on(&call, read_only_tree);
		return;
	}
	if (read_only_tree)
		call.plan = copyObject(plan);
	if (!intercept(&call))
		pass_on(&call, false);
}

/* Otherwise a statement would work or not by whether the session happened to have loaded us. */
void
statements_init(void)
{
	if (!process_shared_preload_libraries_in_progress || IsBinaryUpgrade)
		return;
	next_utility_hook = ProcessUtility_hook;
	ProcessUtility_hook = process_utility;
}
