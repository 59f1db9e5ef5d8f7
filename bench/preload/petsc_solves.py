"""Solves Poisson's equation on a 64 by 64 grid with PETSc, and checks each solution.

petsc_solves.py cg|gmres SOLVES
"""

import sys

from petsc4py import PETSc  # type: ignore

SIDE = 64
method, solves = sys.argv[1], int(sys.argv[2])

matrix = PETSc.Mat().createAIJ(SIDE * SIDE, nnz=(5, 5))
for row in range(*matrix.getOwnershipRange()):
    y, x = divmod(row, SIDE)
    matrix[row, row] = 4
    for near_y, near_x in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
        if 0 <= near_y < SIDE and 0 <= near_x < SIDE:
            matrix[row, near_y * SIDE + near_x] = -1
matrix.assemble()

solution, right_side = matrix.createVecs()
solution.set(1)
matrix.mult(solution, right_side)
solver = PETSc.KSP().create()
solver.setOperators(matrix)
solver.setType(method)
solver.getPC().setType("jacobi")
solver.setTolerances(rtol=1e-9)
for _ in range(solves):
    solver.solve(right_side, solution)
    solution.shift(-1)
    if solver.getConvergedReason() <= 0 or not solution.norm(PETSc.NormType.INFINITY) < 1e-5:
        sys.exit("the solution is wrong")
PETSc.Sys.Print("converged")
