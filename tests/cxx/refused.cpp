/* With MISUSE, each line must give an error that has the words after its "expect:". */
#include <redop.hpp>

#include <string>
#include <vector>

#ifdef MISUSE
void misuse(const redop::op<float> &op, std::vector<float> &floats, std::vector<int> &ints)
{
    redop::allreduce(ints, floats, op, MPI_COMM_WORLD); // expect: not of the op's type
    const std::vector<float> &fixed = floats;
    redop::allreduce(fixed, op, MPI_COMM_WORLD); // expect: takes the result is const
    redop::op<std::string> text;                 // expect: must be trivially copyable
    redop::op<int> counts([n = 0](int a, int) mutable { return a + n++; }); // expect: not mutable
}
#endif
