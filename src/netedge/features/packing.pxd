cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

cdef double NAN

@cython.locals(
    first=int64_t[::1], free=int64_t[::1], expiry=int64_t[::1],
    place=int64_t, rows=int64_t, longest=int64_t,
)
cpdef tuple lay_out(
    const uint8_t[:, :] priced, const int64_t[:] times, int64_t longest_gap, int64_t width,
    int32_t[:, ::1] places,
)

cpdef void pack(const double[:, :] grid, const int32_t[:, ::1] places, double[::1] packed)

@cython.locals(is_known=bint)
cpdef void unpack(
    const double[::1] packed, const int32_t[:, ::1] places, const uint8_t[:, :] wanted,
    double[:, :] grid,
)

@cython.locals(at=int64_t)
cpdef void unpack_cells(
    const double[::1] packed, const int32_t[:, ::1] places, const uint8_t[:, :] wanted,
    const int64_t[:] starts, float[::1] cells,
)
