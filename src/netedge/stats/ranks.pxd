cimport cython
from libc.stdint cimport int64_t

cdef double NAN

@cython.locals(ordered=double[::1], columns=int64_t[::1])
cpdef void rank_rows(const double[:, ::1] values, const int64_t[:, ::1] order, double[:, ::1] ranks)

@cython.locals(ordered=double[::1], columns=int64_t[::1], x_ranks=double[::1], y_ranks=double[::1])
cpdef void rank_correlations(
    const double[:, ::1] x, const int64_t[:, ::1] x_order,
    const double[:, ::1] y, const int64_t[:, ::1] y_order,
    Py_ssize_t least, double[::1] out,
)

@cython.locals(count=Py_ssize_t, at=Py_ssize_t, first=Py_ssize_t, stop=Py_ssize_t)
cdef Py_ssize_t _rank(
    const double[::1] values, const int64_t[::1] order, const double[::1] other,
    double[::1] ordered, int64_t[::1] columns, double[::1] ranks,
) noexcept nogil

@cython.locals(xx=double, xy=double, yy=double, x=double, y=double)
cdef double _correlation(
    const double[::1] x_ranks, const double[::1] y_ranks, Py_ssize_t count
) noexcept nogil
