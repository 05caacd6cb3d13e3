"""Loops in machine code, traced from Python.

A function that is marked `compiled` runs once in Python, on stand-ins for its arguments. Each
operation on a stand-in emits an LLVM instruction, and follows NumPy's rules for types. Python's own
`for` and `if` thus run at compile time, which unrolls a loop or picks a variant. What must happen
at run time is written with `loop`, `repeat`, `when` and `np.where`, and a number that changes
from one turn to the next is a `Variable`.

>>> import numpy as np
>>> @compiled
... def running_sums(values: Array, out: Array) -> Value:
...     total, known = Variable(0.0), Variable(0)
...     for row in loop(values.length):
...         with when(~np.isnan(values[row])):
...             total += values[row]
...             known += 1
...         out[row] = total
...     return known
>>> running_sums(np.array([1, np.nan, 2]), out := np.empty(3)), out
(2, array([1., 1., 3.]))

Compiled code allocates nothing, checks no index, and lets other threads run.
"""

from gramless.engine.jit.arrays import Array
from gramless.engine.jit.control import loop, repeat, when
from gramless.engine.jit.functions import compiled, elementwise
from gramless.engine.jit.values import Value, Variable

__all__ = ["Array", "Value", "Variable", "compiled", "elementwise", "loop", "repeat", "when"]
