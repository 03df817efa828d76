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
	{"prefer_column_name_to_alias", offsetof(ChSettings, prefers_columns),
	 "Makes a column in ClickHouse's dialect hide an alias of its name."},
	{"cast_keep_nullable", offsetof(ChSettings, cast_keeps_null),
	 "Makes CAST in ClickHouse's dialect keep a value Nullable."},
	{"group_by_use_nulls", offsetof(ChSettings, group_by_use_nulls),
	 "Makes the keys of subtotals in ClickHouse's dialect NULL instead of zero."},
};

#define FLAG(settings, i) ((bool *) ((char *) (settings) + followed_settings[i].offset))

/* The others that change results, by their default value. */
static const struct
{
	const char *usual;
	const char *names; /* each between spaces */
} fixed_settings[] = {
	{"0",
	 " aggregate_functions_null_for_empty analyzer_compatibility_apply_final_to_all_joined_tables "
	 "analyzer_compatibility_join_using_top_level_identifier any_join_distinct_right_table_keys "
	 "apply_prewhere_after_final asterisk_include_alias_columns "
	 "asterisk_include_materialized_columns asterisk_include_virtual_columns "
	 "bool_false_representation data_type_default_nullable "
	 "date_time_64_output_format_cut_trailing_zeros_align_to_groups_of_thousands "
	 "empty_result_for_aggregation_by_empty_set enable_extended_results_for_datetime_functions "
	 "enable_named_columns_in_function_tuple extremes format_csv_allow_single_quotes "
	 "formatdatetime_e_with_space_padding formatdatetime_f_prints_scale_number_of_digits "
	 "formatdatetime_f_prints_single_zero formatdatetime_format_without_leading_zeros "
	 "function_date_trunc_return_type_behavior function_json_value_return_type_allow_complex "
	 "function_json_value_return_type_allow_nullable "
	 "input_format_csv_enum_as_number input_format_csv_skip_first_lines "
	 "input_format_force_null_for_omitted_fields input_format_import_nested_json "
	 "input_format_json_empty_as_default input_format_tsv_empty_as_default "
	 "input_format_tsv_enum_as_number input_format_tsv_skip_first_lines join_any_take_last_row "
	 "least_greatest_legacy_null_behavior limit materialized_views_ignore_errors offset "
	 "output_format_always_write_decimal_point_in_float_and_decimal "
	 "output_format_csv_crlf_end_of_line output_format_decimal_trailing_zeros "
	 "output_format_float_precision output_format_json_array_of_rows "
	 "output_format_json_map_as_array_of_tuples output_format_json_quote_64bit_floats "
	 "output_format_json_quote_64bit_integers output_format_json_quote_decimals "
	 "output_format_json_quote_denormals output_format_json_skip_null_value_in_named_tuples "
	 "output_format_tsv_crlf_end_of_line readonly transform_null_in "},
	{"1", " apply_deleted_mask bool_true_representation "
		  "empty_result_for_aggregation_by_constant_keys_on_empty_set enable_global_with_statement "
		  "enable_order_by_all enable_positional_arguments flatten_nested "
		  "format_csv_allow_double_quotes formatdatetime_parsedatetime_m_is_month_name "
		  "function_locate_has_mysql_compatible_argument_order input_format_csv_detect_header "
		  "input_format_csv_empty_as_default input_format_csv_trim_whitespaces "
		  "input_format_defaults_for_omitted_fields input_format_null_as_default "
		  "input_format_skip_unknown_fields input_format_tsv_detect_header "
		  "input_format_with_names_use_header insert_null_as_default "
		  "output_format_csv_serialize_tuple_into_separate_columns "
		  "output_format_json_escape_forward_slashes output_format_json_named_tuples_as_objects "
		  "use_with_fill_by_sorting_prefix "},
	{"",
	 " additional_result_filter additional_table_filters compatibility insert_deduplication_token "
	 "session_timezone "},
	{"throw",
	 " distinct_overflow_mode group_by_overflow_mode join_overflow_mode read_overflow_mode "
	 "result_overflow_mode set_overflow_mode sort_overflow_mode "},
	{"ALL", " except_default_mode intersect_default_mode join_default_strictness "},
	{"\\N", " format_csv_null_representation format_tsv_null_representation "},
	{",", " format_csv_delimiter "},
	{"after_having_exclusive", " totals_mode "},
	{"clickhouse", " dialect "},
	{"ignore", " date_time_overflow_behavior "},
	{"MergeTree", " default_table_engine "},
	{"simple", " date_time_output_format "},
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
		if (strstr(fixed_settings[i].names, psprintf(" %s ", setting->name)) &&
			pg_strcasecmp(value, fixed_settings[i].usual) != 0)
			ch_refuse(setting->spot, psprintf("setting %s = %s", setting->name, setting->value),
					  strcmp(setting->name, "session_timezone") == 0 ? "Use SET." : NULL);
	}
	return flag != NULL;
}

void
ch_apply_settings(ChSettings *into, List *settings)
{
	foreach_ptr (ChSetting, setting, settings)
		ch_apply_setting(into, setting);
}
