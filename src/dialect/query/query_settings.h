/*
 * query_settings.h
 *    ClickHouse's settings.
 */
#ifndef MATVIEW_CH_QUERY_SETTINGS_H
#define MATVIEW_CH_QUERY_SETTINGS_H

#include "dialect/function/translation.h"

extern void ch_define_settings(void);
extern ChSettings ch_session_settings(void);
extern List *ch_settings_texts(ChSettings settings);
extern void ch_apply_settings(ChSettings *into, List *settings);

/* Returns whether it is one that we follow. */
extern bool ch_apply_setting(ChSettings *into, const ChSetting *setting);

/* With true and false as 1 and 0. */
extern const char *ch_setting_value(const ChSetting *setting);

#endif
