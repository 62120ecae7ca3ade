cimport cython

from netedge.execution.account cimport Account
from netedge.execution.market cimport index
from netedge.execution.orders cimport Orders
from netedge.execution.positions cimport sign

cdef double _DUST, _WHOLE
cdef int _STEPS, _FREE_STEPS

cpdef double size(Account account, Orders orders, double lot) noexcept nogil
@cython.locals(room=double, slope=double, value=double)
cdef double _set_units(Account account, Orders orders, double equity) noexcept nogil
@cython.locals(excess=double, ordered=double)
cdef double _share_with_room(Account account, Orders orders, double equity) noexcept nogil
cdef double _exposure_left_alone(Account account, Orders orders) noexcept nogil
cdef double _cost(Account account, Orders orders) noexcept nogil
cdef double _fee(Account account, Orders orders, index symbol) noexcept nogil
cdef void _round_to_lots(Account account, Orders orders, double lot) noexcept nogil
cdef bint _asks_for_leverage(Orders orders) noexcept nogil
cdef void _cut_to_cash(Account account, Orders orders, double lot) noexcept nogil
cdef double _outlay(Account account, Orders orders, index symbol) noexcept nogil
