/*
 * kinds.c
 *    The kinds of view, and the options that each takes.
 */
#include "postgres.h"

#include "view/view.h"

static const ViewKind *const kinds[KIND_STATE_TABLE] = {
	[KIND_LIVE] = &live_kind,
	[KIND_INCREMENTAL] = &incremental_kind,
	[KIND_REFRESHABLE] = &refreshable_kind,
};

#define ONLY(kind) (1U << (kind))

#define FIELD(name) #name, offsetof(ViewRequest, name)

/* In the order in which show_create gives them. */
const ViewOption view_options[] = {
	{FIELD(refresh), ONLY(KIND_REFRESHABLE), PART_DEFINITION,
	 "A view keeps its kind.  Create another one with a refresh clause."},
	{FIELD(on_change), ONLY(KIND_LIVE), PART_DEFINITION,
	 "Only live views, which have neither target nor refresh, follow changes to their source."},
	{FIELD(scope), ONLY(KIND_REFRESHABLE), PART_SCOPE,
	 "Pass the scope to rebuild_view() or check_view()."},
	{FIELD(ttl), ONLY(KIND_LIVE), PART_TTL, "Give the view's target a ttl with set_engine()."},
	{FIELD(row_filter), ~0U, PART_ROW_FILTER},
	{NULL},
};

const ViewKind *
view_kind(const Definition *def)
{
	if (def->kind == KIND_STATE_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is a state table, not a view", def->name),
				errhint("Change it with set_engine(), and merge it with optimize()."));
	return kinds[def->kind];
}

void
view_check_options(DefinitionKind kind, ViewRequest *request)
{
	for (const ViewOption *option = view_options; option->name != NULL; option++)
		if (view_option_is_set(*view_option_in(request, option)) && !(option->kinds & ONLY(kind)))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("%s views do not take %s", definition_kind_name(kind), option->name),
					errhint("%s", option->hint));
}
