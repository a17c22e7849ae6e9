"""Wide circuits as tensor networks, contracted exactly for many rows at once.

`network` turns gates into tensors, `ordering` finds a cheap order to contract them in, and `graph`
records that contraction and its derivative. `tape` then runs the record on vectors of rows.
"""
