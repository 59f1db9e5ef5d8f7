/* Reads REDOP_* environment variables. Each layer reads its own, when it makes the thing that they
 * govern. An unset or empty variable leaves *value alone; a bad one is REDOP_ERR_SETTING. */
#ifndef RDP_SETTINGS_H
#define RDP_SETTINGS_H

#include <stdbool.h>

/* *value becomes the position in choices, a list that ends with NULL. Case is ignored. */
int rdp_setting_choice(const char *name, const char *const *choices, int *value);
int rdp_setting_number(const char *name, long least, long most, long *value);
int rdp_setting_flag(const char *name, bool *value);

#endif
