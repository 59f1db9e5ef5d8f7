/* The box round every rank's particles, for each species, clipped to a domain that the op's lambda
 * captures. Meanwhile a request counts the particles, and then a merge lists who had them. */
#include <redop.hpp>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

struct box {
    double left, right, bottom, top;
};

static bool find_boxes(int rank, int ranks)
{
    const box domain{0, 2.5, -10, 10};
    redop::op merge(
        [domain](box a, box b) {
            return box{std::max(std::min(a.left, b.left), domain.left),
                       std::min(std::max(a.right, b.right), domain.right),
                       std::max(std::min(a.bottom, b.bottom), domain.bottom),
                       std::min(std::max(a.top, b.top), domain.top)};
        },
        REDOP_COMMUTES);

    redop::shared_vector<box> boxes;
    for (double species : {1.0, 2.0})
        boxes.push_back({1.0 * rank, rank + 1.0, -species, species});
    size_t particles = boxes.size();
    redop::request counting = redop::iallreduce(particles, MPI_SUM, MPI_COMM_WORLD);
    redop::allreduce(boxes, merge, MPI_COMM_WORLD);
    counting.wait();

    auto join = [](const std::string &a, const std::string &b) { return a + " " + b; };
    std::string owners = redop::reducev(std::to_string(rank), join, 0, MPI_COMM_WORLD);

    if (rank == 0) {
        std::printf("%zu particles, from ranks %s\n", particles, owners.c_str());
        for (const box &b : boxes)
            std::printf("x from %g to %g, y from %g to %g\n", b.left, b.right, b.bottom, b.top);
    }
    return boxes[1].left == 0 && boxes[1].right == std::min(1.0 * ranks, domain.right);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    bool right = false;
    try {
        right = find_boxes(rank, ranks);
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Finalize();
    return right ? 0 : 1;
}
