cimport cython

from netedge.execution.account cimport Account
from netedge.execution.broker cimport Broker
from netedge.execution.market cimport Market, flag, index
from netedge.execution.placing cimport Placer
from netedge.execution.sizing cimport size

cdef int END, RUIN
cdef double _TOO_RICH
cdef index _WORTH_A_THREAD


@cython.final
cdef class Loop:
    cdef readonly Broker broker
    cdef readonly Account account
    cdef Market market
    cdef Placer placer
    cdef const double[:] deposits
    cdef index variant, decision, bar
    cdef readonly index overdrawn_on, overflowed_on
    cdef bint awaits_decision, notes_targets
    cdef double[:, :] targets
    cdef flag[:] has_trade

    cpdef follow(self, Placer placer, index variant)
    cpdef note_targets(self, double[:, :] targets, flag[:] has_trade)
    cpdef run_until(self, index stop)
    cdef void _run_until(self, index stop) noexcept nogil
    cdef bint _is_empty(self) noexcept nogil
    cdef void _skip_idle_bars(self, index stop) noexcept nogil
    cdef bint _has_decision(self) noexcept nogil
    cdef void _at_the_open(self) noexcept nogil
    cdef void _within_the_bar(self) noexcept nogil
    cdef void _at_the_close(self, bint is_full) noexcept nogil
    cpdef void decide(self) noexcept nogil
    @cython.locals(price=double, equity=double, units=double, is_held=bint)
    cdef void _write_targets(self, index row) noexcept nogil
    cdef void _end_bar(self) noexcept nogil
    cdef void _deposit(self, double amount) noexcept nogil
    cdef bint _has_resting_stops(self) noexcept nogil
    cdef index _after_delay(self) noexcept nogil
    cpdef void write_weights(self, double[:] weights) noexcept nogil


@cython.locals(loop=Loop)
cpdef list bring_to_close(list loops, index bar, double[:, :] weights)
