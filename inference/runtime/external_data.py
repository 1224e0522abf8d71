"""Find tensors that an ONNX model keeps in other files, which onnxruntime would open.

The add-on has no `onnx` or protobuf package, so this reads the protobuf wire format itself.
"""

from collections.abc import Iterator

# From onnx.proto: for each message that can lead to a tensor, the numbers and types of the fields that do.
_NESTED: dict[str, dict[int, str]] = {
    "Model": {7: "Graph", 20: "TrainingInfo", 25: "Function"},
    "TrainingInfo": {1: "Graph", 2: "Graph"},
    "Function": {7: "Node", 11: "Attribute"},
    "Graph": {1: "Node", 5: "Tensor", 15: "SparseTensor"},
    "Node": {5: "Attribute"},
    "Attribute": {5: "Tensor", 6: "Graph", 10: "Tensor", 11: "Graph", 22: "SparseTensor", 23: "SparseTensor"},
    "SparseTensor": {1: "Tensor", 2: "Tensor"},
    "Tensor": {},
}
_EXTERNAL_DATA, _DATA_LOCATION = 13, 14  # a tensor's fields; location 0 is inside the model
_VARINT, _LENGTH_PREFIXED, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}  # wire types


def has_external_data(model: bytes) -> bool:
    """Whether any tensor, at any depth, points to another file. Raises ValueError if `model` is not protobuf."""
    pending = [("Model", memoryview(model))]
    while pending:
        kind, message = pending.pop()
        for number, value in _fields(message):
            if kind == "Tensor" and (number == _EXTERNAL_DATA or (number == _DATA_LOCATION and value != 0)):
                return True
            if number in _NESTED[kind] and isinstance(value, memoryview):
                pending.append((_NESTED[kind][number], value))
    return False


def _fields(message: memoryview) -> Iterator[tuple[int, int | memoryview]]:
    """The number and the value of each field of a message."""
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        number, wire_type = divmod(tag, 8)
        if not 0 < number < 2**29:  # protobuf's own parser would drop the high bits, and see another field
            raise ValueError("a field's number is out of range")
        if wire_type == _VARINT:
            value, position = _varint(message, position)
            yield number, value
            continue
        if wire_type == _LENGTH_PREFIXED:
            size, position = _varint(message, position)
        elif wire_type in _FIXED_SIZES:
            size = _FIXED_SIZES[wire_type]
        else:
            raise ValueError("a field has a wire type that ONNX does not use")
        if position + size > len(message):
            raise ValueError("a field is cut off")
        yield number, message[position : position + size]
        position += size


def _varint(message: memoryview, position: int) -> tuple[int, int]:
    """The integer at `position`, and the position after it."""
    value = 0
    for index, byte in enumerate(message[position : position + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    raise ValueError("an integer is cut off")
