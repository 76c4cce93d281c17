from collections.abc import Callable, Mapping, Sequence
import os
from typing import Any, overload


version: str = '0.2.0'

class Error(RuntimeError):
    """What Graft raises. The message names the place and the cause."""

class Operation:
    """An op of a `Program`."""

    @property
    def erased(self) -> bool:
        """Whether a pass has erased it. If so, its other members raise `Error`."""

    def __eq__(self, other: object, /) -> bool: ...

    def __hash__(self) -> int: ...

    @property
    def name(self) -> str:
        """Such as `prim.add`."""

    @property
    def location(self) -> str:
        """`file:line:column`, or the name of a model's node."""

    @property
    def attributes(self) -> dict[str, str]:
        """Each as the IR's text writes it."""

    @property
    def operands(self) -> list[Value]:
        """The values that it uses."""

    @property
    def results(self) -> list[Value]:
        """The values that it defines."""

    @property
    def parent(self) -> Operation | None:
        """The op that holds it; None for the module."""

    @property
    def regions(self) -> list[list[Block]]:
        """The blocks of each region."""

    def __repr__(self) -> str: ...

    def walk(self) -> list[Operation]:
        """The ops inside it, in the order of the text."""

    def __str__(self) -> str: ...

class Block:
    """A list of ops, with arguments."""

    @property
    def erased(self) -> bool:
        """Whether a pass has erased it. If so, its other members raise `Error`."""

    def __eq__(self, other: object, /) -> bool: ...

    def __hash__(self) -> int: ...

    @property
    def ops(self) -> list[Operation]: ...

    @property
    def arguments(self) -> list[Value]: ...

class Value:
    """A result of an op, or an argument of a block."""

    @property
    def erased(self) -> bool:
        """Whether a pass has erased it. If so, its other members raise `Error`."""

    def __eq__(self, other: object, /) -> bool: ...

    def __hash__(self) -> int: ...

    @property
    def type(self) -> str:
        """As the IR's text writes it."""

    @property
    def defining_op(self) -> Operation | None:
        """None for an argument of a block."""

    @property
    def users(self) -> list[Operation]:
        """An op for each use."""

    @property
    def constant(self) -> int | int | float | None:
        """The number, if it is a constant or a splat; else None."""

class Program:
    """A module of ops, from `load` or `parse`."""

    @property
    def module(self) -> Operation:
        """The op that holds all others."""

    def walk(self) -> list[Operation]:
        """The ops inside the module, in the order of the text."""

    def to_string(self, *, generic: bool = False, locations: bool = False) -> str:
        """Text that `parse` reads back. `str(program)` leaves out the weights."""

    def __str__(self) -> str: ...

def parse(text: str, *, name: str = '<text>', allow_unregistered: bool = False) -> Program:
    """Reads Graft's text, or MLIR's generic form. `name` is for locations."""

def load(path: str | os.PathLike, *, dims: Mapping[str, int] | None = None) -> Program:
    """Reads an ONNX, Paddle or text model. `dims` fixes symbolic dimensions."""

class RuleSet:
    def __init__(self) -> None: ...

    def with_text(self, arg0: bytes, arg1: str, /) -> RuleSet: ...

    def __len__(self) -> int: ...

    def __str__(self) -> str: ...

def prove(arg0: RuleSet, arg1: Sequence[int], arg2: float, /) -> list[tuple[str, str, str]]: ...

class Rewriter:
    """
    What a pattern builds and replaces ops with. New ops go before the matched one.
    """

    def create(self, name: str, operands: Sequence[Value | Operation] = (), attributes: Mapping[str, object] = {}, types: Sequence[str] = ()) -> Operation:
        """
        Attributes and types are written as in the IR's text. An op among the operands stands for its results.
        """

    def constant(self, number: int | int | float, type: str) -> Value:
        """A constant, or for a tensor type a splat."""

    @overload
    def replace(self, op: Operation, by: Value | Operation) -> None:
        """Replaces the matched op, once the pattern has returned."""

    @overload
    def replace(self, op: Operation, by: Sequence[Value | Operation]) -> None: ...

    def erase(self, op: Operation) -> None:
        """
        Erases the matched op, which must be unused, once the pattern has returned.
        """

def check_op_name(arg: str, /) -> None: ...

class PassSettings:
    def __init__(self, pipeline: str, verify: bool, threads: int, print_before: Sequence[str], print_after: Sequence[str], print_on_change: bool, print: Callable[[str], None], hooks: Sequence[Callable[[Value, Value, bool], None]], record: Callable[[str, float, int, int, Sequence[tuple[str, int]]], None], rules: RuleSet, patterns: Sequence[tuple[str, str, int, Callable[[Operation, Rewriter], None]]]) -> None: ...

def check_pipeline(arg: str, /) -> None: ...

def run_passes(arg0: Program, arg1: PassSettings, /) -> None: ...

def apply_pipeline(arg0: Program, arg1: str, arg2: Callable[[], PassSettings], /) -> None: ...

class Report:
    """What compiling took, and what the last run did."""

    @property
    def target(self) -> str:
        """Never `auto`."""

    @property
    def compilations(self) -> int:
        """Kernels that were not found in the cache."""

    @property
    def passes_ms(self) -> float: ...

    @property
    def kernels(self) -> int: ...

    @property
    def library_calls(self) -> int: ...

    @property
    def interpreted_ops(self) -> int: ...

    @property
    def arena_bytes(self) -> int:
        """Planned for all tensors but inputs, outputs and constants."""

    @property
    def run_ms(self) -> float:
        """Without copies between host and device."""

    @property
    def spill_bytes(self) -> int:
        """This and the rest are counted on `cuda-sim` only."""

    @property
    def instructions(self) -> int: ...

    @property
    def mma_instructions(self) -> int: ...

    @property
    def bank_conflicts(self) -> int: ...

    @property
    def busiest_thread_share(self) -> float: ...

    @property
    def sectors(self) -> dict[str, int]: ...

class CompileOptions:
    def __init__(self, target: str, threads: int, cache_dir: str, fusion: bool = True, strict_math: bool = False, max_trips: int = 0, cpu: str = 'native', rules: RuleSet | None = None, seed: int = 0, gpu: int = 0) -> None: ...

class TensorInfo:
    """An input or an output of a model. What only a call can tell is None."""

    @property
    def name(self) -> str: ...

    @property
    def dtype(self) -> str | None:
        """Such as `f32`, `i64` or `bool`."""

    @property
    def shape(self) -> list[int | str] | None:
        """A symbolic extent is a string, such as `batch`."""

    def __repr__(self) -> str: ...

class Session:
    """What `Model.session` gives. One thread at a time may use it."""

    @property
    def input_names(self) -> list[str]: ...

    @property
    def output_names(self) -> list[str]: ...

    @property
    def inputs(self) -> list[TensorInfo]: ...

    @property
    def outputs(self) -> list[TensorInfo]: ...

    @property
    def report(self) -> Report: ...

    def __call__(self, /, *inputs: object, **named: object) -> list[Any]:
        """
        Like a model's call, without the state. If it fails, the state stays as it was.
        """

    def copy(self) -> Session:
        """A session that goes on from the same state."""

    def reset(self) -> None:
        """Forgets the state."""

    def state(self, input: str) -> Any:
        """
        A copy of what that input will be, or None until it is set or a call has made it.
        """

    def set_state(self, input: str, array: object) -> None: ...

class Model:
    """What `compile` gives. Any thread may call it, and calls overlap."""

    @property
    def input_names(self) -> list[str]: ...

    @property
    def output_names(self) -> list[str]: ...

    @property
    def inputs(self) -> list[TensorInfo]: ...

    @property
    def outputs(self) -> list[TensorInfo]: ...

    @property
    def optional_inputs(self) -> list[str]:
        """
        The inputs that have an initializer, which a call may override by name.
        """

    @property
    def report(self) -> Report: ...

    def __call__(self, /, *inputs: object, **named: object) -> list[Any]:
        """
        Gives PyTorch tensors if any input is one, else NumPy arrays; on the GPU if any is.
        """

    def session(self, state: Mapping[str, str] = {}) -> Session:
        """
        `state` names inputs, each with the output that becomes it in the next call.
        """

    def save(self, path: str | os.PathLike) -> None:
        """
        Writes a module file, which runs without the model, a compiler or a cache.
        """

    @staticmethod
    def load(path: str | os.PathLike, target: str = 'auto', *, threads: int = 0, max_trips: int = 0, seed: int = 0, gpu: int = 0) -> Model:
        """
        Loads a module file. It holds native code, so it must be one that you trust.
        """

    def upload(self, array: object, /) -> Any:
        """Copies an array to the model's GPU. The result has `__dlpack__`."""

    def download(self, array: object, /) -> Any:
        """Copies a finished array from the model's GPU to the host."""

def compile_program(program: Program, options: CompileOptions, share_with: Model | None = None) -> Model: ...

def compile_file(arg0: str | os.PathLike, arg1: Mapping[str, int], arg2: CompileOptions, /) -> Model: ...

def compile_bytes(arg0: bytes, arg1: Mapping[str, int], arg2: CompileOptions, /) -> Model: ...

def run_into(arg0: Model, arg1: list, arg2: list, /) -> None: ...

class BuildError(Exception):
    pass

class Dim:
    def __init__(self, arg: int, /) -> None: ...

    def __eq__(self, other: object, /) -> bool: ...

    @property
    def constant(self) -> int | None: ...

    @overload
    def __add__(self, arg: Dim, /) -> Dim: ...

    @overload
    def __add__(self, arg: int, /) -> Dim: ...

    @overload
    def __sub__(self, arg: Dim, /) -> Dim: ...

    @overload
    def __sub__(self, arg: int, /) -> Dim: ...

    @overload
    def __mul__(self, arg: Dim, /) -> Dim: ...

    @overload
    def __mul__(self, arg: int, /) -> Dim: ...

    @overload
    def __floordiv__(self, arg: Dim, /) -> Dim: ...

    @overload
    def __floordiv__(self, arg: int, /) -> Dim: ...

    @overload
    def __mod__(self, arg: Dim, /) -> Dim: ...

    @overload
    def __mod__(self, arg: int, /) -> Dim: ...

    @overload
    def min(self, arg: Dim, /) -> Dim: ...

    @overload
    def min(self, arg: int, /) -> Dim: ...

    @overload
    def max(self, arg: Dim, /) -> Dim: ...

    @overload
    def max(self, arg: int, /) -> Dim: ...

class Expr:
    @property
    def element(self) -> str: ...

    @property
    def rank(self) -> int: ...

    @property
    def dims(self) -> list[Dim]: ...

    @overload
    def __add__(self, arg: Expr, /) -> Expr: ...

    @overload
    def __add__(self, arg: float, /) -> Expr: ...

    @overload
    def __sub__(self, arg: Expr, /) -> Expr: ...

    @overload
    def __sub__(self, arg: float, /) -> Expr: ...

    @overload
    def __mul__(self, arg: Expr, /) -> Expr: ...

    @overload
    def __mul__(self, arg: float, /) -> Expr: ...

    @overload
    def __truediv__(self, arg: Expr, /) -> Expr: ...

    @overload
    def __truediv__(self, arg: float, /) -> Expr: ...

    @overload
    def __and__(self, arg: Expr, /) -> Expr: ...

    @overload
    def __and__(self, arg: float, /) -> Expr: ...

    @overload
    def __or__(self, arg: Expr, /) -> Expr: ...

    @overload
    def __or__(self, arg: float, /) -> Expr: ...

    @overload
    def __lt__(self, arg: Expr, /) -> Expr: ...

    @overload
    def __lt__(self, arg: float, /) -> Expr: ...

    @overload
    def __le__(self, arg: Expr, /) -> Expr: ...

    @overload
    def __le__(self, arg: float, /) -> Expr: ...

    @overload
    def __gt__(self, arg: Expr, /) -> Expr: ...

    @overload
    def __gt__(self, arg: float, /) -> Expr: ...

    @overload
    def __ge__(self, arg: Expr, /) -> Expr: ...

    @overload
    def __ge__(self, arg: float, /) -> Expr: ...

    @overload
    def equal(self, arg: Expr, /) -> Expr: ...

    @overload
    def equal(self, arg: float, /) -> Expr: ...

    @overload
    def not_equal(self, arg: Expr, /) -> Expr: ...

    @overload
    def not_equal(self, arg: float, /) -> Expr: ...

    @overload
    def min(self, arg: Expr, /) -> Expr: ...

    @overload
    def min(self, arg: float, /) -> Expr: ...

    @overload
    def max(self, arg: Expr, /) -> Expr: ...

    @overload
    def max(self, arg: float, /) -> Expr: ...

    def apply(self, op: str, others: Sequence[Expr] = ()) -> Expr: ...

    def where(self, arg0: Expr, arg1: Expr, /) -> Expr: ...

    def like(self, arg: float, /) -> Expr: ...

    def cast(self, arg: str, /) -> Expr: ...

    def wrapping_cast(self, arg: str, /) -> Expr: ...

    def widen(self) -> Expr: ...

    def power(self, arg: Expr, /) -> Expr: ...

    def logarithm(self, arg: float, /) -> Expr: ...

    def floor_divide(self, arg: Expr, /) -> Expr: ...

    def floor_remainder(self, arg: Expr, /) -> Expr: ...

    def gelu(self, arg: bool, /) -> Expr: ...

    def broadcast_to(self, arg: Sequence[Dim], /) -> Expr: ...

    def reshape(self, arg: Sequence[Dim], /) -> Expr: ...

    def conform(self, arg0: Sequence[Dim], arg1: str, /) -> Expr: ...

    def transpose(self, arg: Sequence[int], /) -> Expr: ...

    def unsqueeze(self, arg: Sequence[int], /) -> Expr: ...

    def slice(self, arg0: int, arg1: Dim, arg2: Dim, arg3: int, /) -> Expr: ...

    def flip(self, arg: int, /) -> Expr: ...

    def pad(self, arg0: Sequence[Dim], arg1: Sequence[Dim], arg2: Expr, /) -> Expr: ...

    def pad_axis(self, arg0: int, arg1: Dim, arg2: Dim, arg3: float, /) -> Expr: ...

    def windows(self, arg0: Sequence[int], arg1: Sequence[int], arg2: Sequence[int], /) -> Expr: ...

    def tile(self, arg: Sequence[Dim], /) -> Expr: ...

    def repeat_each(self, arg0: int, arg1: Dim, /) -> Expr: ...

    def not_negative(self) -> Expr: ...

    def take(self, arg0: Expr, arg1: int, /) -> Expr: ...

    def take_along(self, arg0: Expr, arg1: int, /) -> Expr: ...

    def gather(self, arg0: Sequence[Expr], arg1: int, arg2: Sequence[int], /) -> Expr: ...

    def scatter(self, arg0: Expr, arg1: Expr, arg2: str, /) -> Expr: ...

    @staticmethod
    def concat(arg0: Sequence[Expr], arg1: int, /) -> Expr: ...

    def reduce(self, arg0: str, arg1: Sequence[int], /) -> Expr: ...

    def mean(self, arg: Sequence[int], /) -> Expr: ...

    def softmax(self, arg: int, /) -> Expr: ...

    def log_softmax(self, arg: int, /) -> Expr: ...

    def standardize(self, arg0: Sequence[int], arg1: float, /) -> tuple[Expr, Expr, Expr]: ...

    def cumsum(self, arg: int, /) -> Expr: ...

    def cumprod(self, arg: int, /) -> Expr: ...

    def argsort(self, arg0: int, arg1: bool, /) -> Expr: ...

    def top_k(self, arg0: int, arg1: Dim, arg2: bool, /) -> list[Expr]: ...

    def __matmul__(self, arg: Expr, /) -> Expr: ...

    def unrounded_matmul(self, arg: Expr, /) -> Expr: ...

    def convolve(self, arg0: Expr, arg1: int, arg2: Sliding, arg3: bool, /) -> Expr: ...

    def convolve_transposed(self, arg0: Expr, arg1: int, arg2: Sliding, arg3: bool, /) -> Expr: ...

    def pooling_windows(self, arg0: Sliding, arg1: Expr, /) -> Expr: ...

    def average_pool(self, arg0: Sliding, arg1: bool, /) -> Expr: ...

    def adaptive_pool(self, arg0: int, arg1: int, arg2: bool, /) -> Expr: ...

class Sliding:
    def __init__(self, arg0: Expr, arg1: Sequence[int], arg2: Sequence[int], arg3: Sequence[int], arg4: Sequence[int], arg5: Sequence[int], arg6: bool, /) -> None: ...

class Builder:
    def __init__(self) -> None: ...

    def at(self, arg: str, /) -> None: ...

    def symbol(self, arg: str, /) -> Dim: ...

    def argument(self, arg0: str, arg1: Sequence[Dim], /) -> Expr: ...

    def number(self, arg0: str, arg1: float, /) -> Expr: ...

    def scalar(self, arg0: str, arg1: Dim, /) -> Expr: ...

    def positions(self, arg: Sequence[Dim], /) -> Expr: ...

    def finish(self, arg: Sequence[Expr], /) -> Program: ...
