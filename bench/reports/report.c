#include "report.h"

estimate mean_speedup(const report *run, size_t member)
{
    estimate parts[MAX_SIZES];
    for (size_t i = 0; i < run->finished; i++)
        parts[i] = run->sizes[i].results[member].speedup;
    return geometric_mean(parts, run->finished);
}
