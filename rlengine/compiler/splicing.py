"""Putting the student's function in the place of its call, so that it is one with the loop.

Numba optimises a function, and then again within each caller, which would double the wait. Its own
inlining renames temporary values, and thereby stops it from fusing array arithmetic.
"""

import inspect
from types import FunctionType

from numba.core import ir, ir_utils
from numba.core.compiler import run_frontend

from rlengine.compiler.refusals import Refusal
from rlengine.compiler.rewrites import guard_unassigned


def splice(host: ir.FunctionIR, function: FunctionType) -> None:
    """Replace the one call of a function by its code."""
    guest = run_frontend(function, inline_closures=True)
    for block in guest.blocks.values():
        for inner in block.find_exprs("make_function"):  # it would see the host's globals
            raise Refusal("hands on an inner function. Define that outside", inner.loc)
    guard_unassigned(guest)  # now, so that each episode starts with none assigned

    _move_to_scope(host, guest.blocks[min(guest.blocks)].scope)
    caller, call = _call_of(host, function)
    arguments = inspect.signature(function).bind(*call.value.args, **dict(call.value.kws))
    arguments.apply_defaults()
    afterwards = max(host.blocks) + 1
    blocks = ir_utils.add_offset_to_labels(guest.blocks, afterwards + 1)
    for block in blocks.values():
        for statement in block.find_insts(ir.Assign):
            if isinstance(statement.value, ir.Arg):
                given = arguments.arguments[statement.value.name]
                is_default = not isinstance(given, ir.Var)
                statement.value = ir.Global("default", given, call.loc) if is_default else given
        if isinstance(block.terminator, ir.Return):
            cast, returned = block.body[-2:]  # Numba casts a value just before it is returned
            block.body[-2:] = [ir.Assign(cast.value.value, call.target, returned.loc)]
            block.append(ir.Jump(afterwards, returned.loc))

    place = next(i for i, statement in enumerate(caller.body) if statement is call)
    host.blocks[afterwards] = ir.Block(caller.scope, call.loc)
    host.blocks[afterwards].body = caller.body[place + 1 :]
    caller.body[place:] = [ir.Jump(min(blocks), call.loc)]
    host.blocks.update(blocks)
    host._definitions = ir_utils.build_definitions(host.blocks)


def _call_of(host: ir.FunctionIR, function: FunctionType) -> tuple[ir.Block, ir.Assign]:
    """The statement that calls the function, and its block. The function's name becomes None."""
    name = None
    for block in host.blocks.values():
        for statement in block.find_insts(ir.Assign):
            value = statement.value
            if isinstance(value, ir.Global) and value.value is function:
                statement.value = ir.Const(None, statement.loc)
                name = statement.target
            elif isinstance(value, ir.Expr) and value.op == "call" and value.func == name:
                return block, statement
    raise LookupError(f"{function.__name__} is never called")


def _move_to_scope(host: ir.FunctionIR, scope: ir.Scope) -> None:
    """Give the host's variables names that no Python has, so that the guest's can stay."""
    old = ir_utils.get_name_var_table(host.blocks)
    ir_utils.replace_vars(host.blocks, {k: scope.define(f"{k}'", x.loc) for k, x in old.items()})
    for block in host.blocks.values():
        block.scope = scope
