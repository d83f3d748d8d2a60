"""For each exercise, right answers in other forms than the solution's, and wrong ones that students give.

An answer is the text of the gap, or a pair (old, new) that edits the solution.
"""

_MASKS = "random_bytes(masks, sizeof masks);"
_DRAW_MU = "random_bytes(l->doubled.x.bytes, 32);"
_STOPPED = '{name for name, found in results.items() if found.verdict == "nothing found"}'

ANSWERS = {
    (1, 1): (
        ["return [(k >> 254 - i ^ k >> 255 - i) & 1 for i in range(255)]", "return bin(k ^ k >> 1)"],
        [("k ^ (k >> 1)", "k"), ('0255b}"', '0255b}"[::-1]'), ("0255b", "0256b")],
    ),
    (1, 2): (
        ["float(1000 + match[1000:].argmax())", "np.flatnonzero(match == match[1000:].max())"],
        [("1000 + ", ""), "np.argmax(match)", "2 * (1000 + np.argmax(match[1000:]))"],
    ),
    (1, 3): (
        [
            "return np.polyval(np.polyfit(own_cycles, own_swaps, 1), cycles)",
            "return own_swaps[0] + (cycles - own_cycles[0]) * 60 // (own_cycles[1] - own_cycles[0])",
        ],
        [(" - intercept", ""), ("round(", "int("), "return 124"],
    ),
    (1, 4): (
        ["[1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 1]", '"1000 0100 0011"', "100001000011"],
        [('"10', '"11'), '"011110111100"', '"10000100001"'],
    ),
    (1, 5): (
        ["return durations > durations.mean()", "return [int(d > min(durations) + 9) for d in durations]"],
        [
            ("> middle", "< middle"),
            ("(durations.min() + durations.max()) / 2", "np.median(durations)"),
            ("in durations)", "in map(len, steps))"),
        ],
    ),
    (2, 1): (
        [
            "return stats.ttest_ind(first, second, equal_var=False).statistic",
            "return list((first.mean(0) - second.mean(0)) / np.hypot(stats.sem(first), stats.sem(second)))",
        ],
        [("ddof=1", "ddof=0"), "return stats.ttest_ind(first, second).statistic", ("np.sqrt", "")],
    ),
    (2, 2): (
        [
            "return stats.binom.sf(0, round(samples), 2 * stats.t.sf(threshold, traces - 2))",
            "return float(-np.expm1(samples * np.log1p(-2 * stats.t.cdf(-threshold, traces - 2))))",
        ],
        [
            ("2 * stats", "stats"),
            ("stats.t.sf(threshold, traces - 2)", "stats.norm.sf(threshold)"),
            ("sf(threshold", "sf(4.5"),
            ("1 - (1 - each) ** samples", "each * samples"),
        ],
    ),
    (2, 3): (
        [("stats.t.isf(", "-stats.t.ppf("), ("1 - (1 - alpha) ** (1 / samples)", "alpha / samples")],
        [("each / 2", "each"), ("each / 2", "alpha / 2"), "return stats.norm.isf(alpha / samples / 2)"],
    ),
    (2, 4): (
        [
            ('"leaks"', '"Leaks."'),
            'return [["inconclusive", "nothing found"], ["leaks"] * 2][test_fires][control_fires]',
        ],
        [
            ("if control_fires", "if True"),
            ("if test_fires", "if test_fires and control_fires"),
            "return test_fires",
        ],
    ),
    (3, 1): (
        [
            'words = np.frombuffer(value.to_bytes(32, "little"), f"<u{size}")\n'
            'return np.array([bin(word).count("1") for word in words])',
            "return ((value >> at & 256**size - 1).bit_count() for at in range(0, 256, 8 * size))",
        ],
        [
            ("range(0, 256, bits)", "reversed(range(0, 256, bits))"),
            ("8 * size", "32"),
            ("0, 256", "0, value.bit_length()"),
        ],
    ),
    (3, 2): (
        [
            (
                "return unit(predictions).T @ unit(samples)",
                "return list(unit(predictions).T @ unit(samples))",
            ),
            (
                "centred = columns - columns.mean(axis=0)",
                "columns -= columns.mean(axis=0); centred = columns",
            ),
        ],
        [
            (" - columns.mean(axis=0)", ""),
            ("np.linalg.norm(centred, axis=0)", "centred.std(axis=0)"),
            ("unit(predictions).T @ unit(samples)", "unit(samples).T @ unit(predictions)"),
        ],
    ),
    (3, 3): (
        [("return bits", "return [int(bit) for bit in bits]"), ("return bits", "return int(bits, 2)")],
        [
            ("tries[best][1]", "tries[0][1]"),
            ("> score", "< score"),
            (
                '    bits, states = "1", ',
                "    points, steps = globals()['points'], globals()['steps']\n    bits, states = \"1\", ",
            ),
        ],
    ),
    (3, 4): (
        [
            ("slice(length, 2 * length)", "range(length, 2 * length)"),
            ("slice(length, 2 * length)", "np.s_[length : length + length]"),
        ],
        [
            ("slice(length, 2 * length)", "slice(0, length)"),
            ("attack.run", "id"),
            ("Container(header_set", "Container(capture.to_scared()"),
            "import types\nreturn types.SimpleNamespace(results=step_1, processed_traces=100)",
        ],
    ),
    (4, 1): (
        [
            "from scipy.stats import pearsonr\nat = len(step) // 8\n"
            "return pearsonr(step[at:] - mean[at:], template[at:] - mean[at:])[0]",
            "return float(np.corrcoef((np.array([step, template]) - mean)[:, len(step) // 8 :])[1, 0])",
        ],
        [
            ("len(step) // 8", "0"),
            ("(template - mean)", "template"),
            ("len(step) // 8", "50"),
            ("[0, 1]", ""),
        ],
    ),
    (4, 2): (
        [
            ("return bits", "return np.array(list(bits)).astype(int)"),
            "bits = [1]\nfor i in range(1, STEPS):\n"
            "    bits.append(max((0, 1), key=lambda g: similarity(victim[i], clone([*bits, g]), mean)))\n"
            "return bits",
        ],
        [
            ("victim[step]", "victim[step + 1]"),
            ("argmax", "argmin"),
            ("clone(bits + guess)", "lab.clone(bits + guess, point)"),
        ],
    ),
    (4, 3): (
        [
            ("return bits", 'return [bit == "1" for bit in bits]'),
            (
                '"0" if similarity(victim[step], clone(bits + "0"), mean) >',
                '"0" if similarity(victim[step], clone(bits + "1"), mean) <',
            ),
        ],
        [
            "return attack_with_two_templates(clone)",
            'clone("10")\nreturn bits',
            "for step in range(1, STEPS):\n    clone(bits[: step + 1])\nreturn bits",
        ],
    ),
    (5, 1): (
        [
            "return [mu, 0, lam * u, lam]",
            "return tuple(v * f % P for v, f in zip((1, 0, u, 1), (mu, mu, lam, lam)))",
        ],
        [("lam * u % P", "u"), ("State(mu", "State(1"), "return State(lam, 0, mu * u % P, mu)"],
    ),
    (5, 2): (
        [('values["group"]', 'int(values["group"])'), ('values["group"]', '1 - int(values["group"])')],
        [
            ('values["group"]', 'values["point"][0] & 1'),
            ('values["group"]', 'int(values["point"][5] > 127)'),
            "return lascar.TTestEngine",
        ],
    ),
    (5, 3): (['"Z3 "', '"z3 = minus2·u"'], ['"aa"', '"minus2"', '"u"']),
    (5, 4): (
        [
            ("return 100 * extra / base,", "return round(100 * extra / base, 1),"),
            "return (protected - base) / np.array([base / 100, 255 * multiplication])",
        ],
        [("extra / base", "extra / protected"), ("100 * ", ""), (" / 255", "")],
    ),
    (6, 1): (
        [
            "return sorted(np.argsort(-rows.std(axis=0))[:count])",
            "return np.flatnonzero(rows.var(axis=0) >= np.sort(rows.var(axis=0))[-count])",
        ],
        [("rows.var", "rows.mean"), ("np.sort(", "("), ("rows.var(axis=0)", "np.ptp(rows, axis=0)")],
    ),
    (6, 2): (
        [("return upper", "return upper.astype(int)"), ("return upper", "return upper.tolist()")],
        [
            ("(low + high) / 2", "np.median(values)"),
            ("range(10)", "range(1)"),
            "return values > values.mean()",
        ],
    ),
    (6, 3): (
        ["return np.equal(upper, upper[0])", "return [int(group == upper[0]) for group in upper]"],
        [
            'return "".join(str(int(group)) for group in upper)',
            'return "".join(str(int(group == upper[0])) for group in globals()["upper"])',
            "return [(group == upper[0]) ^ (at in range(100, 112)) for at, group in enumerate(upper)]",
            "return np.equal(upper, np.mean(upper) < 0.5)",
        ],
    ),
    (7, 1): (['"BB"', '"bb = b²"'], ['"aa"', '"cb"', '"b"']),
    (7, 2): (
        [
            "return scores > 0",
            "return [int(score > (np.sort(scores)[-2] + min(scores)) / 2) for score in scores]",
        ],
        [("> 0", "> 0.99"), ("> 0", "> np.median(scores)"), "return np.corrcoef(chosen)[0] > 0"],
    ),
    (7, 3): (
        [("return z == 0", "return int(not z)"), ("return z == 0", "if z == 0:\n        return True")],
        [("range(3)", "range(2)"), "return u in (0, 1, P - 1)", ("return z == 0", "return x == 0")],
    ),
    (7, 4): (
        [
            ("return False", "return 0"),
            ("(x2, z2) == (0, 0) or (x3, z3) == (0, 0)", "not (x2 | z2 and x3 | z3)"),
        ],
        [
            ("return False", "pass"),
            ("2 * 486662", "486662"),
            ("(x2, z2) == (0, 0) or (x3, z3) == (0, 0)", "0 in state"),
            ("    middle =", "    u = 9\n    middle ="),
        ],
    ),
    (7, 5): (
        [
            ("return bits", "return [int(bit) for bit in bits]"),
            (
                "(stayed.x2 - output * stayed.z2) % P != 0",
                "not stayed.z2 or stayed.x2 * pow(stayed.z2, -1, P) % P != output",
            ),
        ],
        [
            (" % P != 0", " != 0"),
            ("ladder_step(state, u, swap).state", "stayed.state"),
            ("stayed.x2 -", "stayed.x3 -"),
        ],
    ),
    (8, 1): (
        [
            "volatile uint8_t mask = (uint8_t)(0 - (bits & 1)); /* no point_cswap */\n"
            "for (int i = 31; i >= 0; i--) {\n"
            "    uint8_t x = (a->bytes[i] ^ b->bytes[i]) & mask;\n"
            "    a->bytes[i] ^= x, b->bytes[i] ^= x;\n}",
            ("-(uint32_t)(bits & 1)", "0xffffffffu * (bits % 2u)"),
        ],
        [
            ("mask = -", "mask = "),
            ("    for (", "    if (bits & 1) for ("),
            "point p = {*a, *a}, q = {*b, *b};\npoint_cswap(&p, &q, bits);\n*a = p.x, *b = q.x;",
            "fe both[2] = {*a, *b};\n*a = both[bits & 1], *b = both[~bits & 1];",
        ],
    ),
    (8, 2): (
        [
            ("fe_mul(&l->added.x, &l->added.z, &l->u)", "fe_mul(&l->added.x, &l->added.x, &l->added.z)"),
            (_DRAW_MU, "fe mu; random_bytes(mu.bytes, sizeof mu); l->doubled.x = mu;"),
        ],
        [
            ("random_bytes(l->added.z.bytes, 32);", ""),
            (_DRAW_MU, ""),
            ("fe_reduce(&l->added.x);", ""),
            (_DRAW_MU, "l->doubled.x = l->added.z;"),
            (_DRAW_MU, "random_bytes(l->doubled.x.bytes, 2);"),
        ],
    ),
    (8, 3): (
        [
            ("(unsigned i = 0; i < SCALAR_BYTES; i++)", "(int i = SCALAR_BYTES - 1; i >= 0; i--)"),
            (_MASKS, "random_bytes(masks, 16); random_bytes(masks + 16, 16);"),
        ],
        [
            (_MASKS, ""),
            (_MASKS, "random_bytes(masks, 1);"),
            (_MASKS, "random_bytes(masks, 31);"),
            (_MASKS, "random_bytes(masks, 1); for (int i = 1; i < 32; i++) masks[i] = masks[0];"),
        ],
    ),
    (8, 4): (
        ['["CPA", "template"]', f"frozenset({_STOPPED})"],
        [('== "nothing found"', '!= "refused"'), '{"cpa"}', '{"cpa", "template", "horizontal"}'],
    ),
    (9, 1): (
        ["return x in range(p) and P256.lift(x, y & 1) == (x, y)", ("== 0", "== 0 or None")],
        [("0 <= x < p and ", ""), ("- 3 * x", "+ 3 * x"), ("0 <= x", "0 < x")],
    ),
    (9, 2): (
        [
            (
                "return P256.multiply(pow(m + bit, -1, n), ZERO)",
                "return list(P256.multiply(pow(m + bit, -1, n), ZERO))",
            ),
            ("-1, n", "n - 2, n"),
        ],
        [("-1, n", "-1, p"), ("m + bit", "m"), ("m + bit", "2 * m + bit")],
    ),
    (9, 3): (
        [("return m", "return bin(m)"), ("return m", 'return [int(bit) for bit in f"{m:b}"]')],
        [
            ("scores[1] > scores[0]", "scores[1] < scores[0]"),
            ("range(steps)", "range(steps - 1)"),
            ("2 * m +", "m +"),
        ],
    ),
    (9, 4): (
        [
            ("secrets.randbits(136)", "secrets.randbelow(2**136)"),
            ("secrets.randbits(136)", "int.from_bytes(secrets.token_bytes(17))"),
        ],
        [("randbits(136)", "randbits(32)"), ("* n", "* p"), ("secrets.randbits(136)", "2**136")],
    ),
    (10, 1): (
        [
            "groups = [rows[swaps == 0], rows[swaps == 1]]\n"
            "return [[g.mean(0) for g in groups], sum(g.var(0) * len(g) for g in groups) / (len(rows) - 2)]",
            ("return means,", "return means.tolist(),"),
        ],
        [
            ("(rows - means[swaps])", "rows"),
            (".var(", ".std("),
            ("in (0, 1)", "in (1, 0)"),
            ("(rows - means[swaps])", "rows[swaps == 0]"),
        ],
    ),
    (10, 2): (
        [
            "return (rows - (means[0] + means[1]) / 2) @ ((means[1] - means[0]) / variance)",
            "return [sum(((x - means[0]) ** 2 - (x - means[1]) ** 2) / variance) / 2 for x in rows]",
        ],
        [("2 * variance", "variance"), ("return (", "return -("), (".sum(", ".mean(")],
    ),
    (10, 3): (
        [
            "p = 1 / (1 + np.exp(-odds))\nreturn 1 + np.mean(np.log2(np.where(swaps, p, 1 - p)))",
            "return 1 - sum(np.log2(1 + np.exp(-L if b else L)) for L, b in zip(odds, swaps)) / len(odds)",
        ],
        [
            (" / np.log(2)", ""),
            ("np.where(swaps == 1, odds, -odds)", "np.abs(odds)"),
            "return np.mean((odds > 0) == swaps)",
        ],
    ),
    (10, 4): (
        [
            "from sklearn.linear_model import LinearRegression\nx, half = weights[:, None], len(power) // 2\n"
            "return LinearRegression().fit(x[:half], power[:half]).score(x[half:], power[half:])",
            ("np.mean(errors**2)", "errors @ errors / len(errors)"),
        ],
        [
            ("weights[:half], power[:half]", "weights, power"),
            "return np.corrcoef(weights, power)[0, 1] ** 2",
            ("return 1 - ", "return "),
        ],
    ),
}
