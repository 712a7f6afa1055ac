"""From sums of products to means and covariances that can be compared as plain vectors.

A matrix of products has a constant channel first, so that its first row holds the count and the plain sums.
Only its upper triangle is read.
"""

import math

import numpy as np

from villi.arrays import Array, Indices, Matrix, Plane
from villi.transforms.kernel import kernel


def log_cholesky(products: Array, scales: Array, ridge: float) -> Array:
    """… × (1 + C) × (1 + C) products, and … × C scales for the channels, to … × C(C + 3)/2 features.

    They are the scaled channels' means, then the Cholesky factor of their covariance plus `ridge`, row
    by row. Each row is divided by its channel's deviation, and its diagonal entry gives way to the logarithm
    of the variance that the earlier channels leave unexplained. That separates textures as well as the
    matrix logarithm does, and needs no eigenvectors.
    """
    size = scales.shape[-1]
    features = np.empty((*scales.shape[:-1], size * (size + 3) // 2), np.float32)
    sums = np.ascontiguousarray(products).reshape(-1, size + 1, size + 1)
    _log_cholesky(sums, scales.reshape(-1, size).copy(), ridge, np.empty((size + 1, size)), features.reshape(-1))
    return features


def cholesky_names(channels: list[str]) -> list[str]:
    pairs = [(one, other) for row, one in enumerate(channels) for other in channels[: row + 1]]
    return [f"{one}_mean" for one in channels] + [
        f"{one}_log_variance" if one == other else f"{one}_with_{other}" for one, other in pairs
    ]


def colour_sums(colours: Array, counted: Plane, rows: Indices, columns: Indices) -> Array:
    """…×H×W×3 colours to the 4×4 products of 1, R − G, G − B and their mean, for the cells between the edges."""
    products = _colour_sums(colours.reshape(-1, len(counted), 3 * counted.shape[1]), counted, rows, columns)
    return products.reshape(*colours.shape[:-3], *products.shape[1:])


@kernel
def _colour_sums(colours: Array, counted: Plane, rows: Indices, columns: Indices) -> Array:
    products = np.zeros((len(colours), len(rows) - 1, len(columns) - 1, 4, 4))
    for image, row in np.ndindex(products.shape[:2]):
        for column in range(len(columns) - 1):
            n = a = b = c = aa = ab = ac = bb = bc = cc = 0.0
            for y in range(rows[row], rows[row + 1]):
                line = counted[y, columns[column] : columns[column + 1]]
                rgb = colours[image, y, 3 * columns[column] :]
                for i in range(len(line)):
                    weight = np.float64(line[i])
                    red, green, blue = weight * rgb[3 * i], weight * rgb[3 * i + 1], weight * rgb[3 * i + 2]
                    p, q, r = red - green, green - blue, (red + green + blue) / 3
                    n, a, b, c = n + weight, a + p, b + q, c + r
                    aa, ab, ac, bb, bc, cc = (aa + p * p, ab + p * q, ac + p * r, bb + q * q, bc + q * r, cc + r * r)
            for index, total in enumerate((n, a, b, c, a, aa, ab, ac, b, ab, bb, bc, c, ac, bc, cc)):
                products[image, row, column, index // 4, index % 4] = total
    return products


@kernel
def _log_cholesky(products: Array, scales: Matrix, ridge: float, work: Matrix, features: Array) -> None:
    size = scales.shape[1]
    factor, means = work, work[size]
    place = 0
    for item in range(len(products)):
        sums, scale, share = products[item], scales[item], 1 / products[item, 0, 0]
        for i in range(size):
            means[i] = features[place + i] = sums[0, i + 1] * share * scale[i]
        place += size
        for i in range(size):
            unexplained = max(sums[i + 1, i + 1] * share * scale[i] ** 2 - means[i] ** 2, 0.0) + ridge
            unit = 1 / math.sqrt(unexplained)
            for j in range(i):
                rest = sums[j + 1, i + 1] * share * scale[i] * scale[j] - means[i] * means[j]
                for k in range(j):
                    rest -= factor[i, k] * factor[j, k]
                factor[i, j] = rest / factor[j, j]
                unexplained -= factor[i, j] ** 2
                features[place + j] = factor[i, j] * unit
            factor[i, i] = math.sqrt(max(unexplained, ridge))
            features[place + i] = 2 * math.log(factor[i, i])
            place += i + 1
