"""Emulated x86-64 processors, by qemu's name for them."""

from support import NATIVE_BUILD, Machine


def x86(model):
    return Machine("cc", NATIVE_BUILD, ("qemu-x86_64", "-cpu", model))
