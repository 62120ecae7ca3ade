cimport cython

from netedge.execution.market cimport index
from netedge.execution.positions cimport blank, blank_counts


@cython.final
cdef class Orders:
    cdef readonly index count
    cdef readonly long long[::1] symbols, reason, bars_left
    cdef readonly double[::1] weight, level, stop_loss, trailing_stop, take_profit, price, units
    cdef double[::1] max_hold
    cdef public bint keeps_gross, caps_gross
    cdef public double gross

    cpdef void add(self, index symbol, double weight, int reason) noexcept nogil
    cdef void cancel(self, index symbol) noexcept nogil
    cdef void tidy(self) noexcept nogil
