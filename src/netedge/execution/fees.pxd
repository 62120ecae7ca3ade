cimport cython

from netedge.execution.market cimport Market, index

cdef int BPS, SPREAD, COMMISSION, IMPACT, BORROW, FUNDING
cdef double _BP


@cython.final
cdef class Fees:
    cdef readonly object model, terms
    cdef Market market
    cdef readonly double flat_rate, financing_rate
    cdef double per_share, min_commission, impact, bps_a_bar
    cdef bint has_spread, has_commission, has_impact, has_borrow, has_funding, on_holdings
    cdef const double[:, :] half_spread_bps, illiquidity, borrow_bps, funding
    cdef readonly double[::1] parts
    cdef index missing_term, missing_bar, missing_symbol

    cpdef double of_trade(
        self, index bar, index symbol, double value, double price, bint at_close
    ) noexcept nogil
    cpdef double borrow_rate(self, index bar, index symbol) noexcept nogil
    cdef double funding_rate(self, index bar, index symbol) noexcept nogil
    cdef double _spread_rate(self, index bar, index symbol) noexcept nogil
    cdef double _commission_rate(self, index bar, index symbol, double price) noexcept nogil
    cdef double _impact_rate(self, index bar, index symbol) noexcept nogil
    cdef double _known(self, double figure, int term, index bar, index symbol) noexcept nogil
