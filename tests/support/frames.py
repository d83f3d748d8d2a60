"""SimpleSerial 2.1 written the slow, plain way, to check the host's and the firmware's against."""


def crc8(data):
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1 ^ (0x4D if crc & 0x80 else 0)) & 0xFF
    return crc


def stuff(data):
    return b"".join(bytes([len(run) + 1]) + run for run in bytes(data).split(b"\0")) + b"\0"


def frame(*header, payload=b""):
    body = bytes([*header, len(payload)]) + bytes(payload)
    return stuff(body + bytes([crc8(body)]))


def ack(status=0):
    return frame(ord("e"), payload=[status])


def reply(payload):
    return frame(ord("r"), payload=payload)


def damage(data, random):
    """One to three bytes changed, dropped or inserted."""
    data = bytearray(data)
    for _ in range(random.randint(1, 3)):
        at, byte = random.randrange(len(data)), random.choice([0, 1, 255, random.randrange(256)])
        data[at : at + random.randint(0, 1)] = random.choice([b"", bytes([byte])])
    return bytes(data)


# RFC 7748, section 5.2, and its frames as ChipWhisperer 6.0.0 sends and accepts them.
KEY = bytes.fromhex("a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4")
POINT = bytes.fromhex("e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c")
OUTPUT = bytes.fromhex("c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552")
PUBLIC_KEY = bytes.fromhex("1c9fd88f45606d932a80c71824ae151d15d73e77de38e8e000852e614fae7019")

ACK_FRAME = bytes.fromhex("03650102eb00")
VERSION_FRAME = bytes.fromhex("027601027900")
VERSION_REPLY = bytes.fromhex("057201034e00")
KEY_FRAME = bytes.fromhex("25010220") + KEY + bytes.fromhex("1800")
POINT_FRAME = bytes.fromhex("25010120") + POINT + bytes.fromhex("4500")
OUTPUT_FRAME = bytes.fromhex("247220") + OUTPUT + bytes.fromhex("b200")
NINE_FRAME = bytes.fromhex("0501012009" + "01" * 30 + "029d00")
PUBLIC_KEY_FRAME = bytes.fromhex("1b7220") + PUBLIC_KEY.replace(b"\0", b"\x09") + bytes.fromhex("0100")
ERROR_FRAMES = {
    status: bytes([5, 0x65, 1, status, crc, 0])
    for status, crc in {1: 0xA6, 2: 0x71, 3: 0x3C, 4: 0x92, 5: 0xDF, 0x10: 0x42}.items()
}
