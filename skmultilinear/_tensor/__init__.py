"""Samples as a tensor of cells: filling its holes, its Gram matrices and its M-mode SVD."""

from skmultilinear._tensor._cells import CellMap
from skmultilinear._tensor._data_tensor import ArrayTensor, DataTensor, read_tensor
from skmultilinear._tensor._grams import GramSource
from skmultilinear._tensor._kernel import Kernel, KernelSpan, KernelTensor
from skmultilinear._tensor._modes import check_levels, fit_modes
from skmultilinear._tensor._newcomers import Donors
