#include "core/settings.h"
#include "core/error.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

int rdp_setting_choice(const char *name, const char *const *choices, int *value)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return REDOP_SUCCESS;
    for (int i = 0; choices[i]; i++) {
        if (strcasecmp(text, choices[i]) == 0) {
            *value = i;
            return REDOP_SUCCESS;
        }
    }
    char list[256] = "";
    for (int i = 0; choices[i]; i++) {
        size_t used = strlen(list);
        const char *separator = i == 0 ? "" : choices[i + 1] ? ", " : " or ";
        snprintf(list + used, sizeof list - used, "%s%s", separator, choices[i]);
    }
    return RDP_FAIL(REDOP_ERR_SETTING, "%s is \"%.80s\": set it to %s", name, text, list);
}

int rdp_setting_number(const char *name, long least, long most, long *value)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return REDOP_SUCCESS;
    char *end;
    errno = 0;
    long number = strtol(text, &end, 10);
    if (errno || *end || number < least || number > most)
        return RDP_FAIL(REDOP_ERR_SETTING,
                        "%s is \"%.80s\": set it to a whole number from %ld to %ld", name, text,
                        least, most);
    *value = number;
    return REDOP_SUCCESS;
}

int rdp_setting_flag(const char *name, bool *value)
{
    static const char *const choices[] = {"0", "1", NULL};
    int choice = *value;
    int status = rdp_setting_choice(name, choices, &choice);
    *value = choice;
    return status;
}
