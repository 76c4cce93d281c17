// The dialect of examples/peephole, as an MLIR user would declare it.
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Peephole_Dialect : Dialect {
  let name = "peephole";
  let cppNamespace = "::mlir::peephole";
}

class Peephole_Op<string mnemonic, list<Trait> traits> : Op<Peephole_Dialect, mnemonic, traits>;

class BinaryOp<string mnemonic, list<Trait> traits = []>
    : Peephole_Op<mnemonic, traits # [Pure]> {
  let arguments = (ins I64:$lhs, I64:$rhs);
  let results = (outs I64:$result);
}

def ConstOp : Peephole_Op<"const", [Pure]> {
  let arguments = (ins I64Attr:$value);
  let results = (outs I64:$result);
}

def AddOp : BinaryOp<"add", [Commutative]>;
def SubOp : BinaryOp<"sub">;
def MulOp : BinaryOp<"mul", [Commutative]>;
def ShlOp : BinaryOp<"shl">;
def XorOp : BinaryOp<"xor", [Commutative]>;

def NegOp : Peephole_Op<"neg", [Pure]> {
  let arguments = (ins I64:$input);
  let results = (outs I64:$result);
}

def SelectOp : Peephole_Op<"select", [Pure]> {
  let arguments = (ins I64:$condition, I64:$if_nonzero, I64:$if_zero);
  let results = (outs I64:$result);
}

def SinkOp : Peephole_Op<"sink", [MemoryEffects<[MemWrite]>]> {
  let arguments = (ins I64:$input);
}
