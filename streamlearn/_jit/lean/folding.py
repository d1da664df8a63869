"""Keeps needless instructions from LLVM, since writing one out costs more than finding it here.

Most of them pack an array's members into one value, only to take them out again.
"""

from llvmlite import ir

from ..lowering import Builder, Value

# These very classes: stores and calls are subclasses of `Instruction`.
_WITHOUT_EFFECTS = {
    ir.CastInstr,
    ir.ExtractValue,
    ir.GEPInstr,
    ir.ICMPInstr,
    ir.InsertValue,
    ir.Instruction,  # arithmetic
    ir.LoadInstr,
    ir.SelectInstr,
}


class FoldingBuilder(Builder):
    def extract_value(self, whole: Value, place: int | list[int], name: str = "") -> Value:
        """The very value that was put there, where that is known."""
        if isinstance(place, int):
            while isinstance(whole, ir.InsertValue) and whole.indices[0] != place:
                whole = whole.aggregate
            if isinstance(whole, ir.InsertValue) and len(whole.indices) == 1:
                return whole.value
            if isinstance(whole, ir.Constant) and whole.constant is None:
                return whole.type.elements[place](None)
        return super().extract_value(whole, place, name)


def remove_unused(function: ir.Function) -> None:
    """Drop the instructions that have no effect, and lead to none that has."""
    instructions = (each for block in function.blocks for each in block.instructions)
    waiting = [each for each in instructions if type(each) not in _WITHOUT_EFFECTS]
    used = set(waiting)
    while waiting:
        for operand in _operands(waiting.pop()):
            if isinstance(operand, ir.Instruction) and operand not in used:
                used.add(operand)
                waiting.append(operand)
    for block in function.blocks:
        block.instructions[:] = (each for each in block.instructions if each in used)


def _operands(instruction: ir.Instruction) -> list[Value]:
    if isinstance(instruction, ir.PhiInstr):
        return [value for value, _ in instruction.incomings]
    return instruction.operands
