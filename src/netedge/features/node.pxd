cdef class Node:
    cdef readonly object operator, inputs, options, depth, key
