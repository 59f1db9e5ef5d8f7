/* Compiled by compilers.py, which reads these loops' assembly and then runs them: at every
 * instruction set, a multiply and an add must round separately. */
#include <redop.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

redop::op<float> by_value(float cap);
redop::op<float> by_reference(const float &weight);

redop::op<float> by_value(float cap)
{
    return redop::op([cap](float a, float b) { return std::min(a + b, cap); });
}

redop::op<float> by_reference(const float &weight)
{
    return redop::op([&weight](float a, float b) { return a * weight + b; });
}

struct complex {
    double re, im;
};

redop::op<complex> of_structs();

redop::op<complex> of_structs()
{
    return redop::op([](complex a, complex b) {
        return complex{a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    });
}

static bool rounds_twice()
{
    const float weight = 1.0f / 3.0f;
    std::vector<float> in(1003), inout(in.size()), wanted(in.size());
    for (size_t i = 0; i < in.size(); i++) {
        in[i] = static_cast<float>(i) + 0.1f;
        inout[i] = -0.3f * in[i];
        volatile float product = in[i] * weight;
        wanted[i] = product + inout[i];
    }
    redop::reduce_local(in, inout, by_reference(weight));
    return inout == wanted;
}

int main(int argc, char **argv)
try {
    MPI_Init(&argc, &argv);
    int status = EXIT_SUCCESS;
    for (const char *isa : {"baseline", "avx2", "avx512"}) {
        const char *name;
        setenv("REDOP_ISA", isa, 1);
        if (redop_get_isa(&name) != REDOP_SUCCESS)
            continue;
        bool right = rounds_twice();
        std::printf("%s: %s\n", name, right ? "right" : "fused");
        status = right ? status : EXIT_FAILURE;
    }
    unsetenv("REDOP_ISA");
#ifdef __x86_64__
    std::printf("AVX-512 loops %s\n", redop::detail::avx512_keeps_bits<void>() ? "used" : "unused");
#endif
    /* An op may outlive MPI. */
    redop::op<float> op = by_value(1);
    MPI_Finalize();
    return status;
} catch (const std::exception &error) {
    std::puts(error.what());
    return EXIT_FAILURE;
}
