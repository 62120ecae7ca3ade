cimport cython

cpdef void charge(
    const double[:, ::1] gross, const double[:, ::1] cost, double multiple, double[:, ::1] out
)

@cython.locals(total=double, squares=double, products=double, market_total=double)
cpdef void low_moments(
    const double[:, ::1] values,
    const double[::1] cash,
    const double[::1] market,
    const double[::1] betas,
    double[:, ::1] out,
)

@cython.locals(thirds=double, fourths=double, losses=double, loss=double)
cpdef void high_moments(
    const double[:, ::1] values,
    const double[::1] cash,
    const double[::1] market,
    const double[::1] betas,
    const double[::1] means,
    double[:, ::1] out,
)

@cython.locals(equity=double, peak=double, least=double, growth=double)
cpdef void compound(const double[:, ::1] values, double[:, ::1] out)
