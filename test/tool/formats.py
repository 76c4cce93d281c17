"""Writes and reads the few parts of ONNX and .npy that the command's tests need."""

import ast
import io
import struct
import zipfile

FLOAT, INT32, INT64, STRING, FLOAT16, BFLOAT16 = 1, 6, 7, 8, 10, 16


def varint(value):
    value &= 2**64 - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*fields):
    """Each field is (number, value), for an integer, a string or bytes."""
    out = b""
    for number, value in fields:
        data = value.encode() if isinstance(value, str) else value
        out += (
            varint(number * 8) + varint(data)
            if isinstance(data, int)
            else varint(number * 8 + 2) + varint(len(data)) + data
        )
    return out


def tensor(name, kind, shape, *fields):
    return message(*((1, extent) for extent in shape), (2, kind), (8, name), *fields)


def external(name, shape, **entries):
    return tensor(
        name, FLOAT, shape, *((13, message((1, key), (2, str(value)))) for key, value in entries.items()), (14, 1)
    )


def value_info(name, kind, shape):
    dims = [] if shape is None else [(2, message(*((1, message((1 if isinstance(d, int) else 2, d))) for d in shape)))]
    return message((1, name), (2, message((1, message((1, kind), *dims)))))


def node(kind, inputs, outputs, domain="", **integers):
    attributes = [(5, message((1, key), (3, value), (20, 2))) for key, value in integers.items()]
    names = [(1, name) for name in inputs.split()] + [(2, name) for name in outputs.split()]
    return message(*names, (4, kind), (7, domain), *attributes)


def function(name, nodes):
    """From x to y, in the domain `local`."""
    return message((1, name), (4, "x"), (5, "y"), *((7, each) for each in nodes), (10, "local"))


def model(nodes, inputs, initializers=(), functions=()):
    """`inputs` maps a name to (type, shape). The output is y."""
    graph = message(
        *((1, each) for each in nodes),
        *((5, each) for each in initializers),
        *((11, value_info(name, *declared)) for name, declared in inputs.items()),
        (12, message((1, "y"))),
    )
    return message((1, 8), (7, graph), (8, message((2, 18))), *((25, each) for each in functions))


CODES = {"f8": "d", "f4": "f", "f2": "e", "i8": "q", "i4": "i", "i1": "b", "u1": "B", "b1": "?"}


def npy(values, shape, descr="<f4", fortran=False, version=1):
    header = repr({"descr": descr, "fortran_order": fortran, "shape": tuple(shape)}).encode() + b"\n"
    data = struct.pack(f"{descr[0]}{len(values)}{CODES[descr[1:]]}", *values)
    return b"\x93NUMPY" + bytes([version, 0]) + struct.pack("<H" if version == 1 else "<I", len(header)) + header + data


def npz(packing=zipfile.ZIP_STORED, **arrays):
    """As numpy.savez writes it."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", packing) as archive:
        for name, data in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                member.write(data)
    return out.getvalue()


def read_npy(path):
    """Gives the shape and the values."""
    data = path.read_bytes()
    start = 10 + struct.unpack_from("<H", data, 8)[0]
    header = ast.literal_eval(data[10:start].decode())
    return header["shape"], [value for (value,) in struct.iter_unpack("<" + CODES[header["descr"][1:]], data[start:])]
