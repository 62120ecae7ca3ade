cimport cython

from netedge.execution.account cimport Account
from netedge.execution.market cimport index
from netedge.execution.orders cimport Orders
from netedge.execution.positions cimport blank_counts, sign
from netedge.execution.sizing cimport size
from netedge.execution.stops cimport Stops

cdef int DELISTING, LIMIT
cdef double _UNFILLED, _ROUNDING


@cython.final
cdef class Broker:
    cdef readonly Account account
    cdef readonly Orders orders, resting
    cdef readonly Stops stops
    cdef public double lot
    cdef long long[::1] signal, filled_signal

    cdef void settle_endings(self) noexcept nogil
    cpdef void fill_market_orders(self) noexcept nogil
    @cython.locals(any_reached=bint)
    cdef void fill_resting_orders(self) noexcept nogil
    cdef void order_exits(self) noexcept nogil
    cdef void close_all(self, int reason) noexcept nogil
    @cython.locals(is_reached=bint)
    cdef double _entry_price(self, index symbol) noexcept nogil
    cdef void _fill(self, Orders orders) noexcept nogil
    cdef void _trade(self, Orders orders, index symbol, double before, double after) noexcept nogil
