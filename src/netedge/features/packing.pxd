cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

cdef double NAN

@cython.locals(
    first=int64_t[::1], count=int64_t[::1], latest=int64_t[::1], rows=int64_t, longest=int64_t
)
cpdef tuple lay_out(
    const uint8_t[:, :] priced, const int64_t[:] times, int64_t longest_gap, int64_t width,
    int32_t[:, ::1] places,
)

cpdef void pack(const double[:, :] grid, const int32_t[:, ::1] places, double[::1] packed)

cpdef void unpack(const double[::1] packed, const int32_t[:, ::1] places, double[:, :] grid)

@cython.locals(at=int64_t)
cpdef void unpack_cells(
    const double[::1] packed, const int32_t[:, ::1] places, const int64_t[:] starts, float[::1] cells
)
