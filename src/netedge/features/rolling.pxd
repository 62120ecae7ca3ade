cimport cython

cdef double NAN, INFINITY
cdef int COV, BETA, RESIDUAL, ZSCORE, SKEW

@cython.locals(tails=double[::1], tail=double, head=double, excess=double, total=double)
cpdef void sums(const double[:, ::1] x, Py_ssize_t n, bint averaged, double[:, ::1] out)

@cython.locals(
    kind=int, tails=double[:, ::1], a=double, b=double, aa=double, ab=double, bb=double, v=double
)
cpdef void comoments(
    const double[:, ::1] x, const double[:, ::1] y, Py_ssize_t n, str statistic, double[:, ::1] out
)

cdef double _statistic(
    int kind, double n, double u, double v, double a, double b, double aa, double ab, double bb
) noexcept nogil

@cython.locals(
    tails=double[::1], tail_bars=Py_ssize_t[::1], best=double, value=double,
    start=Py_ssize_t, back=Py_ssize_t, at=Py_ssize_t, missing=Py_ssize_t,
)
cpdef void peaks(const double[:, ::1] x, Py_ssize_t n, bint as_age, double[:, ::1] out)

@cython.locals(seen=Py_ssize_t, mean=double, kept=double)
cpdef void smooth(const double[:, ::1] x, Py_ssize_t n, double weight, double[:, ::1] out)
