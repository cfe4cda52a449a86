"""Reads objdump's disassembly into functions and loops."""

import re
from typing import NamedTuple

KERNEL_SET = re.compile(r"keelblas_core::kernel::sets::(\w+)::")
FUNCTION = re.compile(r"[0-9a-f]+ <(.*)>:$")
INSTRUCTION = re.compile(r" +([0-9a-f]+):\t(.*)")
TARGET = re.compile(r"\b([0-9a-f]+) <.*>$")
COMMENT = re.compile(r"\s+(# [0-9a-f]+ <|# 0x|//).*")
JUMP = re.compile(r"(j\w+|b|b\.\w+|[ct]bn?z) ")


class Instruction(NamedTuple):
    address: int
    text: str  # as an assembler takes it, with `.` for any address
    target: int  # of a direct branch, otherwise 0


class Function(NamedTuple):
    name: str
    code: list

    @property
    def kernel_set(self):
        match = KERNEL_SET.search(self.name)
        return match and match[1]

    def inner_loops(self):
        """The stretches that end in a branch to their start and hold no other branch."""
        start_of = {instruction.address: i for i, instruction in enumerate(self.code)}
        for end, last in enumerate(self.code):
            if JUMP.match(last.text) and start_of.get(last.target, end + 1) <= end:
                body = self.code[start_of[last.target] : end]
                if not any(JUMP.match(step.text) or step.text == "ret" for step in body):
                    yield [step.text for step in body]


def parse(disassembly):
    functions = []
    for line in disassembly.splitlines():
        if match := INSTRUCTION.match(line):
            text = " ".join(COMMENT.sub("", match[2]).split())
            target = TARGET.search(text)
            step = Instruction(int(match[1], 16), text, 0)
            if target:
                step = step._replace(text=text[: target.start()] + ".", target=int(target[1], 16))
            functions[-1].code.append(step)
        elif match := FUNCTION.match(line):
            functions.append(Function(match[1], []))
    return functions
