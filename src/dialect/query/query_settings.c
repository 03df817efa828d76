/*
 * query_settings.c
 *    Which of ClickHouse's settings we follow.
 *
 * Nearly all of ClickHouse's settings tune its own machinery, and are ignored.
 * One that changes results is followed, or else refused unless it has its default.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/guc.h"

#include "dialect/query/query_settings.h"

static ChSettings session;

/* Each is also a setting of PostgreSQL's, with matview_ch. before its name. */
static const struct
{
	const char *name;
	size_t offset;
	const char *description;
} followed_settings[] = {
	{"join_use_nulls", offsetof(ChSettings, join_use_nulls),
	 "Makes outer joins in ClickHouse's dialect give NULL instead of zero."},
	{"final", offsetof(ChSettings, final),
	 "Makes queries in ClickHouse's dialect read every table as with FINAL."},
	{"do_not_merge_across_partitions_select_final", offsetof(ChSettings, keeps_partitions_apart),
	 "Makes FINAL in ClickHouse's dialect keep partitions apart."},
	{"splitby_max_substrings_includes_remaining_string", offsetof(ChSettings, split_keeps_rest),
	 "Makes the last part of a limited split in ClickHouse's dialect take the rest."},
	{"allow_materialized_view_with_bad_select", offsetof(ChSettings, drops_extra_columns),
	 "Lets a view in ClickHouse's dialect have columns that its target lacks."},
};

#define FLAG(settings, i) ((bool *) ((char *) (settings) + followed_settings[i].offset))

static const struct
{
	const char *name;
	const char *usual;
} fixed_settings[] = {
	{"additional_result_filter", ""},
	{"additional_table_filters", ""},
	{"aggregate_functions_null_for_empty", "0"},
	{"apply_deleted_mask", "1"},
	{"asterisk_include_alias_columns", "0"},
	{"asterisk_include_materialized_columns", "0"},
	{"cast_keep_nullable", "0"},
	{"compatibility", ""},
	{"data_type_default_nullable", "0"},
	{"date_time_output_format", "simple"},
	{"default_table_engine", "MergeTree"},
	{"dialect", "clickhouse"},
	{"distinct_overflow_mode", "throw"},
	{"empty_result_for_aggregation_by_empty_set", "0"},
	{"enable_global_with_statement", "1"},
	{"enable_positional_arguments", "1"},
	{"extremes", "0"},
	{"format_csv_delimiter", ","},
	{"format_csv_null_representation", "\\N"},
	{"format_tsv_null_representation", "\\N"},
	{"formatdatetime_e_with_space_padding", "0"},
	{"formatdatetime_f_prints_scale_number_of_digits", "0"},
	{"formatdatetime_f_prints_single_zero", "0"},
	{"formatdatetime_format_without_leading_zeros", "0"},
	{"formatdatetime_parsedatetime_m_is_month_name", "1"},
	{"flatten_nested", "1"},
	{"group_by_overflow_mode", "throw"},
	{"input_format_null_as_default", "1"},
	{"input_format_skip_unknown_fields", "1"},
	{"insert_deduplication_token", ""},
	{"insert_null_as_default", "1"},
	{"join_default_strictness", "ALL"},
	{"join_overflow_mode", "throw"},
	{"least_greatest_legacy_null_behavior", "0"},
	{"limit", "0"},
	{"materialized_views_ignore_errors", "0"},
	{"offset", "0"},
	{"output_format_decimal_trailing_zeros", "0"},
	{"output_format_json_quote_64bit_integers", "0"},
	{"prefer_column_name_to_alias", "0"},
	{"read_overflow_mode", "throw"},
	{"readonly", "0"},
	{"result_overflow_mode", "throw"},
	{"session_timezone", ""},
	{"set_overflow_mode", "throw"},
	{"sort_overflow_mode", "throw"},
	{"transform_null_in", "0"},
};

void
ch_define_settings(void)
{
	for (int i = 0; i < lengthof(followed_settings); i++)
		DefineCustomBoolVariable(psprintf("matview_ch.%s", followed_settings[i].name),
								 followed_settings[i].description, NULL, FLAG(&session, i), false,
								 PGC_USERSET, 0, NULL, NULL, NULL);
}

/* Those that are on, as SETTINGS would list them. */
List *
ch_settings_texts(ChSettings settings)
{
	List *texts = NIL;

	for (int i = 0; i < lengthof(followed_settings); i++)
	{
		if (*FLAG(&settings, i))
			texts = lappend(texts, psprintf("%s = 1", followed_settings[i].name));
	}
	return texts;
}

ChSettings
ch_session_settings(void)
{
	return session;
}

const char *
ch_setting_value(const ChSetting *setting)
{
	if (pg_strcasecmp(setting->value, "true") == 0)
		return "1";
	return pg_strcasecmp(setting->value, "false") == 0 ? "0" : setting->value;
}

bool
ch_apply_setting(ChSettings *into, const ChSetting *setting)
{
	const char *value = ch_setting_value(setting);
	bool is_default = pg_strcasecmp(value, "DEFAULT") == 0;
	bool *flag = NULL;

	for (int i = 0; i < lengthof(followed_settings); i++)
	{
		if (strcmp(setting->name, followed_settings[i].name) == 0)
			flag = FLAG(into, i);
	}
	if (flag && !is_default && strcmp(value, "0") != 0 && strcmp(value, "1") != 0)
		ch_error(setting->spot, ERRCODE_INVALID_PARAMETER_VALUE, "setting \"%s\" takes 0 or 1",
				 setting->name);
	if (flag)
		*flag = strcmp(value, "1") == 0;
	for (int i = 0; i < lengthof(fixed_settings) && !is_default; i++)
	{
		if (strcmp(setting->name, fixed_settings[i].name) == 0 &&
			pg_strcasecmp(value, fixed_settings[i].usual) != 0)
			ch_refuse(setting->spot, psprintf("setting %s = %s", setting->name, setting->value),
					  strcmp(setting->name, "session_timezone") == 0 ? "Use SET." : NULL);
	}
	return flag != NULL;
}

void
ch_apply_settings(ChSettings *into, List *settings)
{
	ListCell *cell;

	foreach (cell, settings)
		ch_apply_setting(into, lfirst(cell));
}
