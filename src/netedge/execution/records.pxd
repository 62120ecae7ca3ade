cimport cython

from netedge.execution.market cimport index


@cython.final
cdef class Log:
    cdef object columns
    cdef double[::1] cells
    cdef index size

    cdef void write(self, double value) noexcept nogil
    cdef void _grow(self) noexcept with gil


@cython.final
cdef class Records:
    cdef readonly Log fills, round_trips, holdings, events, statements
    cdef index holdings_every, next_listing, listed_from
    cdef bint owes_listing
    cdef double listed_equity, cash_growth
