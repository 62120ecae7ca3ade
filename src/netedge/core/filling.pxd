cpdef fill_gaps(double[:, :, ::1] values)
