/* Prints a lambda's speed as a ratio to the same kernel in C: above 1, the lambda is faster. The
 * two take turns on the same buffers, and each ratio is the median of those pairs. Run it on one
 * rank; REDOP_ISA chooses the instruction set. */
#include <redop.hpp>

#include "c_kernels.h"

#include <algorithm>
#include <cstdio>
#include <vector>

namespace
{

template <class T> struct span {
    T *first;
    std::size_t count;

    T *data() const
    {
        // The analyzer takes std::forward for a call that reallocates.
        return first; // NOLINT(clang-analyzer-cplusplus.InnerPointer)
    }

    std::size_t size() const
    {
        return count;
    }
};

template <class Call> double seconds(std::size_t repeats, Call call)
{
    double start = MPI_Wtime();
    for (std::size_t i = 0; i < repeats; i++)
        call();
    return MPI_Wtime() - start;
}

template <class T>
void compare(const char *name, const redop::op<T> &lambda, const redop_kernel *kernel,
             const void *state)
{
    redop_op *c_op;
    redop::check(redop_create_kernel(kernel, state, 0, &c_op));
    std::printf("%-26s", name);
    for (std::size_t bytes : {8 << 10, 256 << 10, 8 << 20}) {
        std::size_t count = bytes / sizeof(T), repeats = (8 << 20) / bytes;
        std::vector<T> storage(2 * count + 64, T(1));
        void *start = storage.data();
        std::size_t room = storage.size() * sizeof(T);
        T *first = static_cast<T *>(std::align(64, 2 * bytes, start, room));
        span<T> in{first, count}, inout{first + count, count};

        auto in_c = [&] {
            redop::check(redop_reduce_local(in.data(), inout.data(), static_cast<MPI_Count>(count),
                                            redop_mpi_type(c_op), c_op));
        };
        auto in_cxx = [&] { redop::reduce_local(in, inout, lambda); };
        std::vector<double> ratios;
        for (int pair = 0; pair < 51; pair++) {
            double before = seconds(repeats, in_c), cxx = seconds(2 * repeats, in_cxx);
            ratios.push_back((before + seconds(repeats, in_c)) / cxx);
        }
        std::sort(ratios.begin(), ratios.end());
        std::printf("%9.2f", ratios[ratios.size() / 2]);
    }
    std::printf("\n");
    redop_free(&c_op);
}

void compare_all(float cap)
{
    const char *isa;
    redop::check(redop_get_isa(&isa));
    std::printf("%-26s%9s%9s%9s\n", isa, "8 KiB", "256 KiB", "8 MiB");
    redop::op by_value([cap](float a, float b) { return a + b < cap ? a + b : cap; });
    redop::op by_reference([&cap](float a, float b) { return a + b < cap ? a + b : cap; });
    redop::op sum([](double a, double b) { return a + b; });
    compare("capped sum, by value", by_value, c_capped_sum, &cap);
    compare("capped sum, by reference", by_reference, c_capped_sum, &cap);
    compare("sum, no capture", sum, c_sum, nullptr);
}

} // namespace

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int status = 0;
    try {
        compare_all(1000);
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
        status = 1;
    }
    MPI_Finalize();
    return status;
}
