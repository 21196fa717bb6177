! Heat flows through rods of every length from 16 cells to a million.
module rods
  implicit none
contains
  subroutine step(old, new)
    real(8), intent(in) :: old(:)
    real(8), intent(inout) :: new(:)
    integer :: i
    !$omp parallel do
    do i = 2, size(old) - 1
      new(i) = old(i) + 0.25d0 * (old(i - 1) - 2 * old(i) + old(i + 1))
    end do
  end subroutine
end module

program heat
  use rods
  implicit none
  real(8), allocatable :: a(:), b(:)
  integer :: power, cells, round
  do power = 4, 20, 4
    cells = 2**power
    allocate (a(cells), source=0d0)
    a(1) = 100
    b = a
    do round = 1, min(2**24 / cells, 100000)
      call step(a, b)
      call step(b, a)
    end do
    print '(i8, f14.6)', cells, sum(a)
    deallocate (a)
  end do
end program
