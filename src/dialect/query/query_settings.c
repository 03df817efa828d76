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

static const struct
{
	const char *name;
	const char *usual;
} fixed_settings[] = {
	{"additional_result_filter", ""},
	{"additional_table_filters", ""},
	{"aggregate_functions_null_for_empty", "0"},
	{"apply_deleted_mask", "1"},
	{"asterisk_include_materialized_columns", "0"},
	{"cast_keep_nullable", "0"},
	{"compatibility", ""},
	{"data_type_default_nullable", "0"},
	{"date_time_output_format", "simple"},
	{"default_table_engine", "MergeTree"},
	{"dialect", "clickhouse"},
	{"distinct_overflow_mode", "throw"},
	{"do_not_merge_across_partitions_select_final", "0"},
	{"empty_result_for_aggregation_by_empty_set", "0"},
	{"enable_global_with_statement", "1"},
	{"enable_positional_arguments", "1"},
	{"extremes", "0"},
	{"formatdatetime_e_with_space_padding", "0"},
	{"formatdatetime_f_prints_scale_number_of_digits", "0"},
	{"formatdatetime_f_prints_single_zero", "0"},
	{"formatdatetime_format_without_leading_zeros", "0"},
	{"formatdatetime_parsedatetime_m_is_month_name", "1"},
	{"group_by_overflow_mode", "throw"},
	{"input_format_null_as_default", "1"},
	{"insert_deduplication_token", ""},
	{"insert_null_as_default", "1"},
	{"join_default_strictness", "ALL"},
	{"join_overflow_mode", "throw"},
	{"least_greatest_legacy_null_behavior", "0"},
	{"limit", "0"},
	{"materialized_views_ignore_errors", "0"},
	{"offset", "0"},
	{"output_format_decimal_trailing_zeros", "0"},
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
	DefineCustomBoolVariable("matview_ch.join_use_nulls",
							 "Makes outer joins in ClickHouse's dialect give NULL instead of zero.",
							 NULL, &session.join_use_nulls, false, PGC_USERSET, 0, NULL, NULL,
							 NULL);
	DefineCustomBoolVariable(
		"matview_ch.final", "Makes queries in ClickHouse's dialect read every table as with FINAL.",
		NULL, &session.final, false, PGC_USERSET, 0, NULL, NULL, NULL);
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
	bool *flag = strcmp(setting->name, "join_use_nulls") == 0 ? &into->join_use_nulls
				 : strcmp(setting->name, "final") == 0		  ? &into->final
															  : NULL;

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
