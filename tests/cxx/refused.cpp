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
    redop::allreduce(1.0f, op, MPI_COMM_WORLD); // expect: takes the result is a temporary
    redop::iallreduce(std::vector<float>(1), floats, op, MPI_COMM_WORLD)
        .wait(); // expect: would end
    float *pointer = floats.data();
    redop::allreduce(pointer, op.get(), MPI_COMM_WORLD); // expect: not a pointer
    redop_moments moments;
    redop::allreduce(moments, MPI_SUM, MPI_COMM_WORLD);  // expect: has a datatype for
    redop::reducev("text", op.get(), 0, MPI_COMM_WORLD); // expect: its final zero
}
#endif
