/*
 * settings.h
 *    The extension's configuration parameters.
 */
#ifndef MATVIEW_CH_SETTINGS_H
#define MATVIEW_CH_SETTINGS_H

extern bool setting_background;
extern int setting_max_workers;
extern int setting_merge_interval; /* ms */
extern int setting_merge_batch_rows;
extern int setting_expiry_interval;	  /* ms */
extern int setting_history_retention; /* s */
extern int setting_clock_offset;	  /* s */
extern bool setting_check_depends_on;

extern void settings_init(void);

#endif
