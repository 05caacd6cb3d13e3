"""Optimises LLVM's intermediate code for this processor, and loads the result."""

from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import binding

from gramless.engine import code_cache

ENTRY = "run"
"""The name of the function through which a module is entered."""
_FEATURES = binding.get_host_cpu_features()
_PROCESSOR = {"cpu": binding.get_host_cpu_name(), "features": _FEATURES.flatten()}
REGISTER_BYTES = 64 if _FEATURES.get("avx512f") else 32 if _FEATURES.get("avx") else 16
"""The width of this processor's vector registers."""
_engines: list[Any] = []
"""Each of these owns the memory of one function, so they are kept until the process ends."""


def address_of(recipe: str, source: Callable[[], str]) -> int:
    """Return where a module's machine code starts. It is compiled only for a new `recipe`."""
    compiler = f"{binding.llvm_version_info} {binding.get_process_triple()} {_PROCESSOR}"
    code = code_cache.machine_code(f"{compiler}\n{recipe}", lambda: _compile(source()))
    _engines.append(engine := binding.create_mcjit_compiler(binding.parse_assembly(""), _machine()))
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return int(engine.get_function_address(ENTRY))


def _compile(source: str) -> bytes:
    module, machine = binding.parse_assembly(source), _machine()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = binding.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_unrolling = False  # It would take most of the time to compile, and gain nothing.
    passes = binding.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))


def _machine() -> Any:
    return _target().create_target_machine(**_PROCESSOR, jit=True)


@cache
def _target() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.Target.from_triple(binding.get_process_triple())
