cimport cython

from netedge.execution.fees cimport Fees
from netedge.execution.market cimport Market, index
from netedge.execution.positions cimport Positions, sign
from netedge.execution.records cimport Log, Records

cdef int BORROW, FINANCING, FUNDING, IMPACT, _GROSS, _TRADED, _EXPOSURE, _FIRST_TERM


@cython.final
cdef class Account:
    cdef readonly Market market
    cdef Fees fees
    cdef readonly Positions positions
    cdef readonly Records records
    cdef double[:, :] returns
    cdef bint keeps_records, at_close
    cdef readonly index bar
    cdef index holdings
    cdef readonly double cash, equity
    cdef double exposure, growth, kept, equity_after_payment, interest, deposited, paid

    cpdef void start_bar(self, index bar) noexcept nogil
    cpdef void mark_to_market(self, bint at_open) noexcept nogil
    cdef void mark(self, index symbol, double price) noexcept nogil
    @cython.locals(net=double, exposure=double)
    cdef void add_up(self) noexcept nogil
    cpdef void take_over(self, index symbol, double units, double price) noexcept nogil
    cdef void trade(
        self, index symbol, double units, int reason, int ending, double before, double after
    ) noexcept nogil
    cdef void sell_all(self, index symbol, double price, int reason) noexcept nogil
    cdef void settle(self, index symbol, int reason) noexcept nogil
    cdef void pay(self, int term, double amount) noexcept nogil
    cdef void pay_for_holdings(self) noexcept nogil
    cdef void deposit(self, double amount) noexcept nogil
    cdef void note_exposure(self) noexcept nogil
    cdef void end_bar(self) noexcept nogil
    cdef void scale(self, double factor) noexcept nogil
    cdef void note(self, index symbol, int reason) noexcept nogil
    cdef void list_holdings(self) noexcept nogil
    cpdef void close_books(self) noexcept nogil
    cdef void close_listing(self, Log log) noexcept nogil
    cdef void write_round_trip(self, Log log, index symbol, int side, int reason) noexcept nogil
    cdef void _take_out(self, double amount) noexcept nogil
    cdef void _exchange(self, index symbol, double units, double fee) noexcept nogil
    cdef void _end_round_trip(self, index symbol, int side, int reason) noexcept nogil
    cdef void _restore_weights(self) noexcept nogil
    cdef void _write_fill(
        self, index symbol, double units, double fee, int reason, double was
    ) noexcept nogil
    cdef void _write_statement(self, Log log) noexcept nogil
    cdef void _write_listing(self, Log log) noexcept nogil
