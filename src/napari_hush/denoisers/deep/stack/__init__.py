"""The deep method on a stack: each plane, with as many of its neighbours as agree with it."""
