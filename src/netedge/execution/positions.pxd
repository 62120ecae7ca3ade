cimport cython

from netedge.execution.market cimport index


@cython.final
cdef class Positions:
    cdef readonly double[::1] units, mark, closed_profit, closed_fees
    cdef double[::1] weight, entry_price, proceeds, fees, put_in
    cdef long long[::1] entry_bar, entered_at_close, held, place
    cdef index count

    cdef int side(self, index symbol) noexcept nogil
    cdef double value(self, index symbol) noexcept nogil
    cdef double profit_so_far(self, index symbol) noexcept nogil
    cdef void add(self, index symbol) noexcept nogil
    cdef void remove(self, index symbol) noexcept nogil


cdef int sign(double value) noexcept nogil
cdef double[:, ::1] blank(index fields, index n_symbols)
cdef long long[:, ::1] blank_counts(index fields, index n_symbols)
