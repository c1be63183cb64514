"""How deep the fuzz tests go, and the values that programs tend to trip on."""

import os

from bridle.ids import id_from

DEEP = "FUZZ_SEED" in os.environ  # `make fuzz` sets it.
SEED = int(os.environ.get("FUZZ_SEED", 1))


def nested(depth, wrap=lambda inner: [inner]):
    value = 1
    for _ in range(depth):
        value = wrap(value)
    return value


TEXTS = [
    *(
        "",
        " ",
        "\n",
        "a\x00b",
        "\ud83d",
        "a\r\nb: c",
        "\x7f\x1b",
        "\u2028",
        "\ufeff",
        "İß",
        "🙂" * 60,
        "x" * 5000,
    ),
    *("'", '"', "\\", "%", "%s{0}{x}", "*", "(", "[a-", "a{99999999999}", "-", ".", "..", "/", "../x", "a/"),
    *(
        "0",
        "-1",
        "²",
        "٣",
        "9" * 19,
        "9" * 5000,
        "1e400",
        "1e-400",
        "1E+999999999",
        "NaN",
        "sNaN",
        "Infinity",
    ),
    *("main/", "main/\n", "main/é", "@", "a@", "é@é.example", "a@[", f"a@{'b' * 70}.example", "a..b", "xn--"),
    *("http://", "http://[", "http://a.example:99999", "http://a..example", "http://xn--.example", "//a"),
    *(
        f"http://{'a' * 70}.example",
        "https://a:b@a.example/é?\\#%",
        "http://\u2100.example",
        "https://a.example",
    ),
    *(
        "data:",
        "data:;base64,é",
        "data:text/csv;base64,AA==",
        "utf-7",
        "idna",
        "hex",
        "America",
        "0 0 31 2 *",
    ),
    *("0001-01-01", "9999-12-31", "999999999.9999", "0.0", "2147483647", id_from("thr", -1)),
]
MOMENTS = [
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "1970-01-01T00:00:00+23:59"),
    *("9998-12-31T23:59:59.999999-23:59", "0001-01-01", "9999-12-31", "2024-02-29", "1970-01-01", 10**11, -1),
]
NUMBERS = [
    0,
    1,
    -1,
    2**31,
    2**63 - 1,
    2**63,
    -(2**63) - 1,
    10**30,
    10**400,
    1e308,
    -1e308,
    5e-324,
    0.5,
    "nan",
    "inf",
]
SHAPES = [
    *(None, True, [], {}, [None], [[]], {"": ""}, {"\x00": "\ud83d"}, {"a": 10**30}, {"a": 1e308}),
    *({"$ref": "#"}, {"type": []}, {"type": "object", "$id": "http://["}, {"filename": 1}),
    *(nested(depth) for depth in (30, 150, 300)),
    *(nested(depth, lambda inner: {"a": inner}) for depth in (30, 150, 300)),
]
