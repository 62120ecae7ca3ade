from netedge.execution.broker cimport Broker
from netedge.execution.market cimport flag, index
from netedge.execution.orders cimport Orders
from netedge.execution.positions cimport sign

cdef int ENTRY, EXIT, LACKED_DATA, LIMIT, REBALANCE, SIGNAL, STOP_ENTRY, UNIVERSE, NO_SIDE
cdef double _LAST


cdef class Placer:
    cdef const long long[:] order_bars
    cdef const double[:, :, :] stop_loss, trailing_stop, take_profit
    cdef const double[:] max_hold, gross
    cdef const long long[:] cooldown
    cdef index first

    cdef void place(self, Broker broker, index variant, index decision) noexcept nogil
    cdef bint may_order(self, Broker broker, index variant, index decision) noexcept nogil
    cdef void begin(
        self, Broker broker, index variant, bint keeps_gross, bint caps_gross
    ) noexcept nogil
    cdef void order(
        self, Broker broker, index variant, index decision, index symbol, double weight, int reason
    ) noexcept nogil
    cdef bint may_open(
        self, Broker broker, index variant, index decision, index symbol, int side
    ) noexcept nogil
    cdef void give_stops(
        self, Orders orders, index variant, index decision, index symbol
    ) noexcept nogil


cdef class WeightPlacer(Placer):
    cdef const double[:, :, :] weights

    cdef void place(self, Broker broker, index variant, index decision) noexcept nogil


cdef class SidePlacer(Placer):
    cdef const signed char[:, :, :] sides
    cdef const double[:] size

    cdef void place(self, Broker broker, index variant, index decision) noexcept nogil
    cdef bint may_order(self, Broker broker, index variant, index decision) noexcept nogil


cdef class EntryPlacer(Placer):
    cdef const signed char[:, :, :] enters
    cdef const flag[:, :, :] exits_long, exits_short
    cdef const flag[:, :] ineligible
    cdef const double[:, :, :] priority, size, level
    cdef const long long[:, :] slots
    cdef const long long[:] good_for
    cdef int kind
    cdef long long[::1] chosen
    cdef double[::1] chosen_priority

    cdef void place(self, Broker broker, index variant, index decision) noexcept nogil
    cdef bint may_order(self, Broker broker, index variant, index decision) noexcept nogil
    cdef index _order_exits(self, Broker broker, index variant, index row) noexcept nogil
    cdef index _choose(
        self, Broker broker, index variant, index decision, index free
    ) noexcept nogil
    cdef bint _is_free(
        self, Broker broker, index variant, index decision, index symbol, int side
    ) noexcept nogil
