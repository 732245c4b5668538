"""The linear model's terms, by forward selection on Akaike's information criterion."""

import numpy as np

from illumap.arrays import Floats
from illumap.surrogate.scaling import scale

SPENT = 1e-10  # of a column's sum of squares: with less left, it is a combination of those chosen
EXACT = 1e-24  # of the targets' sum of squares: with less left, the fit is exact


def select(x: Floats, y: Floats) -> list[int]:
    """Adds the column that lowers n log(RSS) + 2 terms most, for as long as one does.

    With as many columns as rows, that would go on to an exact fit of anything. So it then stops at half the rows.
    """
    n, d = x.shape
    x, y = (x - x.mean(axis=0)) / scale(x), (y - y.mean()) / scale(y)
    if n > d + 1:
        whole = np.linalg.qr(np.column_stack([x, y]), mode="r")  # fewer rows, and the same sums of products
        x, y = whole[:, :-1], whole[:, -1].copy()
    most = d if n > d + 1 else n // 2
    terms: list[int] = []
    basis, left, along = np.empty((most, len(x))), np.einsum("ij,ij->j", x, x), y @ x
    while len(terms) < most and (squares := y @ y) > EXACT * n:
        gains = np.divide(along**2, left, out=np.zeros(d), where=left > SPENT * n)
        # Among equals, such as the two columns of a category, rounding must not decide.
        best = int(np.argmax(gains >= gains.max() * (1 - 1e-9)))
        if gains[best] <= squares * -np.expm1(-2 / n):
            break
        column, earlier = x[:, best].copy(), basis[: len(terms)]
        for _ in range(2):  # once leaves rounding errors behind
            column -= earlier @ column @ earlier
        basis[len(terms)] = column = column / np.linalg.norm(column)
        y -= (column @ y) * column
        shares, along = np.stack([column, y]) @ x
        left -= shares**2
        terms.append(best)
    return terms
