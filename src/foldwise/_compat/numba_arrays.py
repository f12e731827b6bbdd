"""What an intrinsic needs from Numba to reach into an array."""

from typing import Any

import numba

from .names import find


def item_address(context: Any, builder: Any, kind: Any, array: Any, index: Any, items: int) -> Any:
    """Point at ``array[index]``, from where `items` items are about to be used.

    `kind` is the array's Numba type. ``NUMBA_BOUNDSCHECK`` is honoured if Numba's check is found.
    """
    structure_of = find("numba.core.cgutils:create_struct_proxy")
    try:
        fields = (structure_of or context.make_array)(kind)(context, builder, array)
        data, size = fields.data, fields.nitems
    except (AttributeError, KeyError) as error:
        raise RuntimeError(
            f"foldwise cannot find the items of an array in Numba {numba.__version__}. "
            "Upgrade foldwise, or install Numba 0.68."
        ) from error
    check_bounds = find("numba.core.cgutils:do_boundscheck")
    if numba.config.BOUNDSCHECK and items and check_bounds:
        for position in (index, builder.add(index, index.type(items - 1))):
            check_bounds(context, builder, position, size)
    return builder.gep(data, [index])
