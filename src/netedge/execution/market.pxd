cimport cython

ctypedef Py_ssize_t index
ctypedef unsigned char flag


@cython.final
cdef class Market:
    cdef readonly object bars, execution, full_bars
    cdef readonly index first, last, n_symbols, delay
    cdef public index last_order_bar
    cdef const double[:, :] open, high, low, close, raw_close
    cdef const flag[:, :] suspended
    cdef const flag[:] thin, has_endings
    cdef const double[:] interest, delisting_return
    cdef readonly const long long[:] ends_on
    cdef bint fills_at_open, fills_at_once, stops_within_bar, drifts, liquidates

    cdef bint is_priced(self, index bar, index symbol) noexcept nogil
    cpdef bint can_trade(self, index bar, index symbol) noexcept nogil
    cdef double price(self, index bar, index symbol, bint at_open) noexcept nogil
    cdef double best(self, index bar, index symbol, int side) noexcept nogil
    cpdef double as_traded(self, index bar, index symbol) noexcept nogil
