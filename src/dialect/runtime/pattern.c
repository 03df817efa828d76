/*
 * pattern.c
 *    Rewrites an RE2 pattern for PostgreSQL's regular expressions.
 *
 * Both agree on whether a pattern matches, once a few escapes are respelled.
 * On what it matches they can differ: RE2 takes the first choice that works,
 * PostgreSQL the longest.  Where that could show, the pattern is refused.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "dialect/runtime/scalar.h"

/* The characters that a match can start with.  One place stands for all that are not ASCII. */
typedef struct Starts
{
	bool has[129];
} Starts;

/* What is known of a part of a pattern. */
typedef struct Piece
{
	Starts starts;
	bool may_be_empty;
	bool is_anchor;
	bool is_literal;
	bool is_sequence; /* a group that can match several characters */
} Piece;

typedef struct Rewriter
{
	const char *at;
	StringInfoData out;
	const char *problem;
	const char *doubt; /* why the extent of a match may differ */
	bool ignores_case;
	bool has_greedy;
	bool has_lazy;
	bool has_group;
	int depth;
} Rewriter;

static Piece rewrite_choice(Rewriter *r, int *nbranches);

static void
add_range(const Rewriter *r, Starts *starts, int first, int last)
{
	for (int c = Min(first, 128); c <= Min(last, 128); c++)
	{
		starts->has[c] = true;
		if (r->ignores_case && c < 128)
			starts->has[pg_ascii_tolower(c)] = starts->has[pg_ascii_toupper(c)] = true;
	}
}

static bool
overlap(const Starts *a, const Starts *b)
{
	for (int c = 0; c <= 128; c++)
	{
		if (a->has[c] && b->has[c])
			return true;
	}
	return false;
}

static void
unite(Starts *into, const Starts *other, bool is_negated)
{
	for (int c = 0; c <= 128; c++)
		into->has[c] |= other->has[c] != is_negated || (is_negated && c == 128);
}

static void
fail(Rewriter *r, const char *problem)
{
	if (!r->problem)
		r->problem = problem;
	r->at += strlen(r->at);
}

/* Copies one character and returns it, as 128 if it is not ASCII. */
static int
copy_character(Rewriter *r, bool is_literal)
{
	int c = (unsigned char) *r->at;
	int length = Min(pg_mblen(r->at), strlen(r->at));

	if (c >= 128 && r->ignores_case)
		r->problem = "(?i) with characters that are not ASCII";
	if (is_literal && c < 128 && ispunct(c))
		appendStringInfoChar(&r->out, '\\');
	appendBinaryStringInfo(&r->out, r->at, length);
	r->at += length;
	return Min(c, 128);
}

/* Rewrites what follows a backslash.  Returns the character that it stands for, or -1. */
static int
rewrite_escape(Rewriter *r, Starts *starts)
{
	static const char controls[] = "afnrtv";
	char c = *r->at;
	Starts class = {0};

	if (c == '\0' || IS_HIGHBIT_SET(c))
		fail(r, "a stray backslash");
	else if (strchr("dDwWsS", c))
	{
		for (int i = 1; i < 128; i++)
			class.has[i] = strchr("dD", c)	 ? isdigit(i)
						   : strchr("wW", c) ? isalnum(i) || i == '_'
											 : isspace(i);
		unite(starts, &class, c < 'a');
		appendStringInfo(&r->out, "\\%c", *r->at++);
	}
	else if (strchr(controls, c))
	{
		appendStringInfo(&r->out, "\\%c", *r->at++);
		return "\a\f\n\r\t\v"[strchr(controls, c) - controls];
	}
	else if (c == 'x' && r->at[1] >= '0' && r->at[1] <= '7' && isxdigit((unsigned char) r->at[2]))
	{
		int code = strtol(pnstrdup(r->at + 1, 2), NULL, 16);

		appendStringInfo(&r->out, "\\u%04x", code);
		r->at += 3;
		return code;
	}
	else if (isalnum((unsigned char) c))
		fail(r, psprintf("\\%c", c));
	else
		return copy_character(r, true);
	return -1;
}

static int
rewrite_class_member(Rewriter *r, Starts *starts)
{
	const char *end = strncmp(r->at, "[:", 2) == 0 ? strstr(r->at, ":]") : NULL;

	if (end)
	{
		appendBinaryStringInfo(&r->out, r->at, end + 2 - r->at);
		r->at = end + 2;
		add_range(r, starts, 0, 128);
		return -1;
	}
	if (*r->at != '\\')
		return copy_character(r, true);
	r->at++;
	return rewrite_escape(r, starts);
}

static void
rewrite_class(Rewriter *r, Starts *starts)
{
	bool is_negated = *r->at == '^';
	bool has_name = false;
	Starts members = {0};

	appendStringInfoString(&r->out, is_negated ? "[^" : "[");
	r->at += is_negated;
	while (*r->at)
	{
		int first;
		int last;

		has_name |= strncmp(r->at, "[:", 2) == 0;
		first = last = rewrite_class_member(r, &members);
		if (first >= 0 && r->at[0] == '-' && r->at[1] != ']' && r->at[1] != '\0')
		{
			appendStringInfoChar(&r->out, *r->at++);
			last = rewrite_class_member(r, &members);
		}
		if (first >= 0)
			add_range(r, &members, first, last);
		if (*r->at == ']')
		{
			appendStringInfoChar(&r->out, *r->at++);
			unite(starts, &members, is_negated && !has_name);
			return;
		}
	}
	fail(r, "an unclosed [");
}

static Piece
rewrite_group(Rewriter *r)
{
	bool captures = strncmp(r->at, "?:", 2) != 0;
	Piece piece;
	int nbranches;

	if (!captures)
		r->at += 2;
	else if ((strncmp(r->at, "?P<", 3) == 0 ||
			  (strncmp(r->at, "?<", 2) == 0 && isalpha((unsigned char) r->at[2]))) &&
			 strchr(r->at, '>'))
		r->at = strchr(r->at, '>') + 1;
	else if (*r->at == '?')
		fail(r, "a flag other than a leading (?i) or (?s)");
	if (++r->depth > CH_MAX_DEPTH)
		fail(r, "so deep a nesting");

	r->has_group |= captures;
	appendStringInfoString(&r->out, captures ? "(" : "(?:");
	piece = rewrite_choice(r, &nbranches);
	if (*r->at == ')')
		appendStringInfoChar(&r->out, *r->at++);
	else
		fail(r, "an unclosed (");
	r->depth--;
	piece.is_literal = false;
	return piece;
}

static Piece
rewrite_atom(Rewriter *r)
{
	static const char anchors[] = "bBAz";
	Piece piece = {0};
	int c = -1;

	if (*r->at == '(' && r->at++)
		return rewrite_group(r);
	if (*r->at == '[' && r->at++)
		rewrite_class(r, &piece.starts);
	else if (*r->at == '.' && copy_character(r, false))
		add_range(r, &piece.starts, 0, 128);
	else if (*r->at == '^' || *r->at == '$')
		piece.is_anchor = copy_character(r, false);
	else if (*r->at == '\\' && r->at[1] && strchr(anchors, r->at[1]))
	{
		appendStringInfo(&r->out, "\\%c", "yYAZ"[strchr(anchors, r->at[1]) - anchors]);
		r->at += 2;
		piece.is_anchor = true;
	}
	else if (strchr("*+?", *r->at))
		fail(r, "a repetition of nothing");
	else if (*r->at == '\\' && r->at++)
		c = rewrite_escape(r, &piece.starts);
	else
		c = copy_character(r, strchr("{}]", *r->at) != NULL);

	piece.may_be_empty = piece.is_anchor;
	piece.is_literal = c >= 0;
	if (c >= 0)
		add_range(r, &piece.starts, c, c);
	return piece;
}

/* Returns whether the number of repeats can vary. */
static bool
rewrite_repetition(Rewriter *r, Piece *piece)
{
	const char *start = r->at;
	bool varies = true;

	if (*r->at == '{' && isdigit((unsigned char) r->at[1]))
	{
		size_t length = strspn(r->at + 1, "0123456789,");

		if (r->at[length + 1] != '}')
			return false;
		varies = memchr(r->at, ',', length + 1) != NULL;
		piece->may_be_empty |= r->at[1] == '0';
		r->at += length + 2;
	}
	else if (*r->at && strchr("*+?", *r->at))
		piece->may_be_empty |= *r->at++ != '+';
	else
		return false;

	r->has_lazy |= varies && *r->at == '?';
	r->has_greedy |= varies && *r->at != '?';
	r->at += *r->at == '?';
	appendBinaryStringInfo(&r->out, start, r->at - start);
	piece->is_literal = false;
	return varies;
}

static Piece
rewrite_branch(Rewriter *r)
{
	Piece branch = {.may_be_empty = true, .is_literal = true};
	Starts open = {0}; /* what the repetitions just passed could still take */

	for (int count = 0; *r->at && *r->at != '|' && *r->at != ')'; count++)
	{
		Piece piece = rewrite_atom(r);
		bool varies = rewrite_repetition(r, &piece);

		/* In a?(ab)?, RE2 is content with "a". */
		if (piece.is_sequence && varies && overlap(&open, &piece.starts))
			r->doubt = "a repeated group that the repetition before it can also start";
		if (!piece.may_be_empty)
			open = (Starts){0};
		if (varies)
			unite(&open, &piece.starts, false);

		if (branch.may_be_empty)
			unite(&branch.starts, &piece.starts, false);
		branch.is_anchor = count == 0 && piece.is_anchor;
		branch.may_be_empty &= piece.may_be_empty;
		branch.is_literal &= piece.is_literal;
		branch.is_sequence |= count > 0 || varies || piece.is_sequence;
	}
	return branch;
}

/* Could `later` match more than an earlier one of `literals` at the same place? */
static bool
extends_literal(List *literals, const char *later)
{
	foreach_ptr (char, literal, literals)
		if (pg_strncasecmp(literal, later, strlen(literal)) == 0)
			return true;
	return false;
}

static Piece
rewrite_choice(Rewriter *r, int *nbranches)
{
	Piece choice = {0};
	Starts others = {0}; /* of the branches so far that are not literals */
	List *literals = NIL;
	bool had_empty = false;

	check_stack_depth();
	for (*nbranches = 1;; ++*nbranches)
	{
		int start = r->out.len;
		Piece branch = rewrite_branch(r);

		CHECK_FOR_INTERRUPTS();
		if (had_empty || (branch.is_literal ? overlap(&others, &branch.starts) ||
												  extends_literal(literals, r->out.data + start)
											: overlap(&choice.starts, &branch.starts)))
			r->doubt = "alternatives that can start alike";
		if (branch.is_literal)
			literals = lappend(literals, pstrdup(r->out.data + start));
		else
			unite(&others, &branch.starts, false);
		had_empty |= branch.may_be_empty && !branch.is_anchor;

		unite(&choice.starts, &branch.starts, false);
		choice.may_be_empty |= branch.may_be_empty;
		choice.is_sequence |= branch.is_sequence;
		if (*r->at != '|')
			return choice;
		appendStringInfoChar(&r->out, *r->at++);
	}
}

char *
ch_translate_pattern(const char *pattern, ChPatternUse use, const char **problem)
{
	Rewriter r = {pattern};
	size_t nflags = strncmp(pattern, "(?", 2) == 0 ? strspn(pattern + 2, "is") : 0;
	int nbranches;

	initStringInfo(&r.out);
	if (strlen(pattern) > CH_MAX_PATTERN_BYTES)
		fail(&r, psprintf("more than %d bytes", CH_MAX_PATTERN_BYTES));
	else if (nflags > 0 && pattern[nflags + 2] == ')')
	{
		r.ignores_case = memchr(pattern, 'i', nflags + 2) != NULL;
		appendStringInfoString(&r.out, r.ignores_case ? "(?i)" : "");
		r.at += nflags + 3;
	}
	rewrite_choice(&r, &nbranches);
	if (*r.at)
		fail(&r, "an unopened )");

	/*
	 * The first repetition decides whether the whole match is long or short.
	 * Once it must reach the end, each repetition has its own way, as in RE2.
	 */
	if (r.has_lazy && nbranches > 1)
		r.doubt = "a lazy repetition beside alternatives";
	else if (r.has_lazy && use == PATTERN_EXTRACT && r.has_group)
		appendStringInfoString(&r.out, ".*$");
	else if (r.has_lazy && r.has_greedy &&
			 (r.out.data[r.out.len - 1] != '$' || r.out.data[r.out.len - 2] == '\\'))
		r.doubt = "both lazy and greedy repetitions";

	*problem = r.problem ? r.problem : use != PATTERN_MATCH ? r.doubt : NULL;
	return *problem ? NULL : r.out.data;
}
