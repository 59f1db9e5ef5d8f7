/* The ops and data that the C++ tests share. */
#ifndef SUBJECTS_HPP
#define SUBJECTS_HPP

#include <redop.hpp>

#include <array>
#include <complex>
#include <cstring>
#include <string>
#include <vector>

/* Last, since it has a macro named fail. */
#include "harness.h"

/* x -> scale * x + shift. Composition does not commute, and there is no default constructor and no
 * assignment. */
struct affine {
    const uint32_t scale, shift;
    affine(uint32_t a, uint32_t b) : scale(a), shift(b)
    {
    }
};

using affines = std::vector<affine>;

inline affine then(const affine &first, const affine &second)
{
    return {second.scale * first.scale, second.scale * first.shift + second.shift};
}

inline affine term(int rank, size_t i)
{
    uint64_t seed = i * 64 + rank, bits = harness_random(&seed);
    return {uint32_t(bits) | 1, uint32_t(bits >> 32)};
}

inline affines terms(int rank, size_t count)
{
    affines made;
    for (size_t i = 0; i < count; i++)
        made.push_back(term(rank, i));
    return made;
}

inline affine fold(int last_rank, size_t i)
{
    return last_rank == 0 ? term(0, i) : then(fold(last_rank - 1, i), term(last_rank, i));
}

inline void expect_fold(const affines &got, size_t first, size_t count, int last_rank,
                        const char *what)
{
    for (size_t i = 0; i < count; i++) {
        affine wanted = fold(last_rank, first + i);
        EXPECT(got[i].scale == wanted.scale && got[i].shift == wanted.shift,
               "%s: element %zu of %zu", what, i, count);
    }
}

inline redop::op<affine> composition()
{
    return redop::op([](const affine &a, const affine &b) { return then(a, b); });
}

struct negative : std::domain_error {
    using std::domain_error::domain_error;
};

/* Its capture can only be moved. It throws on -1 and on -2, counting each time. */
struct checked_sum {
    std::shared_ptr<std::atomic<int>> throws = std::make_shared<std::atomic<int>>(0);
    redop::op<int> op{[only_moves = std::make_unique<int>(-1), count = throws](int a, int b) {
                          if (a >= 0 && b >= 0)
                              return a + b;
                          ++*count;
                          if (std::min(a, b) == *only_moves)
                              throw negative("100% negative");
                          throw 42;
                      },
                      REDOP_COMMUTES};
};

template <class Call> void expect_error(int code, const char *words, Call call)
{
    try {
        call();
    } catch (const redop::error &error) {
        EXPECT(error.code() == code && strstr(error.what(), words), "got %d, \"%s\"; expected %s",
               error.code(), error.what(), words);
        return;
    }
    ck_abort_msg("nothing was thrown; expected %s", words);
}

struct report {
    int code = 0;
    std::string message;
};

inline int keep_report(int code, const char *message, void *data) noexcept
{
    *static_cast<report *>(data) = {code, message};
    return REDOP_CONTINUE;
}

const MPI_Comm world = MPI_COMM_WORLD;

#endif
