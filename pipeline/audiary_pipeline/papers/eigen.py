"""The largest eigenvalues of a dense symmetric matrix whose eigenvalues lie in [-1, 1]."""

import numpy as np

from audiary_pipeline.arrays import Floats

EXACT_ROWS = 700  # above this, iterating is quicker than finding every eigenvalue
SPARE_VECTORS = 11  # beyond those asked for, since the last in a block converge slowly
DEPTH = 6  # blocks between restarts
MAX_RESTARTS = 20
NOISE = 1e-6
TOLERANCE = 1e-3  # on the length of a residual; an eigenvalue's error is about its square


def top_eigenpairs(matrix: Floats, count: int, *, seed: int = 0) -> tuple[Floats, Floats]:
    """Up to `count` eigenvalues, largest first, and their eigenvectors as columns.

    Large matrices take a restarted block Krylov method. Unlike Lanczos with one vector, it finds every copy of a
    repeated eigenvalue (each well-separated cluster gives a 1), and it reads the matrix once for a whole block.
    """
    width = count + SPARE_VECTORS
    if len(matrix) <= max(EXACT_ROWS, 2 * DEPTH * width):
        values, vectors = np.linalg.eigh(matrix)
        return values[::-1][:count], vectors[:, ::-1][:, :count]
    rng = np.random.default_rng(seed)
    vectors = rng.standard_normal((len(matrix), width)).astype(matrix.dtype)
    for _ in range(MAX_RESTARTS):
        basis, image = _krylov_basis(matrix, vectors, rng)
        values, mix = np.linalg.eigh(basis.T @ image)
        values, mix = values[::-1][:width], mix[:, ::-1][:, :width]
        vectors = basis @ mix
        if np.linalg.norm(image @ mix - vectors * values, axis=0)[:count].max() < TOLERANCE:
            break
    return values[:count], vectors[:, :count]


def _krylov_basis(matrix: Floats, block: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Orthonormal columns that span `block` and its first products with `matrix`, and `matrix` times them."""
    basis = image = block[:, :0]
    for _ in range(DEPTH):
        # A trace of noise gives new directions when the products bring none, as with many copies of a point.
        block = block + NOISE * (rng.random(block.shape, np.float32) - 0.5)
        for _ in range(2):  # once leaves rounding errors as large as a converged residual
            block = np.linalg.qr(block - basis @ (basis.T @ block)).Q
        basis = np.hstack([basis, block])
        block = matrix @ block
        image = np.hstack([image, block])
    return basis, image
