#ifndef BENCH_STATISTICS_H
#define BENCH_STATISTICS_H

#include <stddef.h>

/* A value and its 95% confidence interval, whose ends are NaN if the data are too few. */
typedef struct {
    double value, low, high;
} estimate;

/* The fewest values that give their median an interval. */
enum { FEWEST_FOR_INTERVAL = 6 };

void sort_values(double *values, size_t count);

/* Interpolates between the two nearest values. */
double quantile(const double *sorted, size_t count, double fraction);

/* The mean of the middle half: as deaf to outliers as a median, but finer than the clock's tick. */
double middle_mean(const double *sorted, size_t count);

/* The interval is the sign test's, which assumes nothing about the distribution. Sorts values. */
estimate median_of(double *values, size_t count);

/* Of positive, independent estimates. */
estimate geometric_mean(const estimate *parts, size_t count);

#endif
