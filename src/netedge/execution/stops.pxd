cimport cython

from netedge.execution.account cimport Account
from netedge.execution.market cimport index
from netedge.execution.orders cimport Orders
from netedge.execution.positions cimport blank, blank_counts

cdef int AMBIGUOUS_BAR, LIMIT, MAX_HOLD, REENTRY, STOP_ENTRY, STOP_LOSS, TAKE_PROFIT, TRAILING_STOP
cdef double _NEVER, _ROUNDING


@cython.final
cdef class Stops:
    cdef bint in_use
    cdef readonly double[::1] stop_loss, take_profit, trailing_stop
    cdef readonly double[::1] trails_by, last_bar
    cdef long long[::1] entered_by, leaving, leaves_from, stopped_side, barred_until, stopped_after
    cdef index cooldown, decisions

    @cython.locals(is_late=bint)
    cdef void attach(self, Account account, Orders orders, index symbol) noexcept nogil
    cdef void detach(self, index symbol) noexcept nogil
    cdef bint bars(self, index bar, index symbol, int side) noexcept nogil
    cpdef bint was_just_stopped(self, index symbol, int side) noexcept nogil
    cdef void hit_by_gaps(self, Account account) noexcept nogil
    cdef void hit_within_bar(self, Account account) noexcept nogil
    cdef void hit_at_close(self, Account account, index leaves_from) noexcept nogil
    cdef bint _check_open(self, Account account, index symbol) noexcept nogil
    @cython.locals(stopped=bint, on_target=bint, is_ambiguous=bint)
    cdef void _check_range(self, Account account, index symbol) noexcept nogil
    cdef double _stop(self, index symbol) noexcept nogil
    cdef int _nearer_stop(self, index symbol) noexcept nogil
    cdef void _trail(self, index symbol, double best) noexcept nogil
    cdef void _sell(self, Account account, index symbol, double price, int reason) noexcept nogil
    cdef void _hit(
        self, Account account, index symbol, int reason, index barred_until
    ) noexcept nogil


cdef bint _reaches(double price, double level) noexcept nogil
